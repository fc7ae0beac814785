// Drag and drop and number keys for ranking clusters. Both only set the radio buttons, which hold the ranks.
import { form, isShortcutKey, main, selectRadio } from "./page.js";

export function enableRankingBoard() {
  const board = main.querySelector(".board");
  const chips = [...board.querySelectorAll(".chip")];
  const positionChips = () => {
    for (const chip of chips) {
      board.querySelector(`[data-rank="${form.elements[`rank-${chip.dataset.cluster}`].value}"]`).append(chip);
    }
  };
  positionChips();
  board.hidden = false;
  form.addEventListener("change", ({ target }) => target.type === "radio" && positionChips());

  for (const handle of [...chips, ...main.querySelectorAll(".cluster h2")]) {
    handle.classList.add("grip");
    handle.addEventListener("pointerdown", (event) => {
      // A touch on a heading scrolls the page.
      if (event.button || (event.pointerType === "touch" && !chips.includes(handle))) return;
      startDrag(chips[handle.closest("[data-cluster]").dataset.cluster - 1], event);
    });
  }
  form.addEventListener("keydown", (event) => {
    if (event.target.type !== "radio" || !isShortcutKey(event) || !/^[0-9]$/.test(event.key)) return;
    selectRadio(event.target.name, event.key === "0" ? "" : event.key, "keyboard");
    event.target.closest("fieldset").querySelector(":checked").focus();
  });
}

function startDrag(chip, startEvent) {
  const dragImage = chip.cloneNode(true);
  dragImage.classList.add("carried");
  const controller = new AbortController();
  const { signal } = controller;
  let dropTarget = null;

  const handleMove = (event) => {
    if (!dragImage.isConnected) document.body.append(dragImage);
    Object.assign(dragImage.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
    dropTarget?.classList.remove("target");
    dropTarget = document.elementFromPoint(event.clientX, event.clientY)?.closest(".slot");
    dropTarget?.classList.add("target");
  };
  const endDrag = (event) => {
    controller.abort();
    dragImage.remove();
    dropTarget?.classList.remove("target");
    if (dropTarget && event.type === "pointerup") selectRadio(`rank-${chip.dataset.cluster}`, dropTarget.dataset.rank, "drag");
  };
  startEvent.preventDefault();
  addEventListener("pointermove", handleMove, { signal });
  addEventListener("pointerup", endDrag, { signal });
  addEventListener("pointercancel", endDrag, { signal });
}
