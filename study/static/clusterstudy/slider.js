// The text box holds the answer. The slider has no thumb until it is used, so that it suggests no value.
import { form } from "./page.js";

const DRAG_THRESHOLD_PX = 10;
const CONFIRMED_DRAG_PX = 30; // Up to here, a swipe that starts sideways may still turn out to be a scroll.

export function enableSlider(slider) {
  const textInput = form.elements[slider.dataset.for];
  const syncSlider = () => {
    // Any other spelling is left to the server's parser, and the thumb is hidden so as not to contradict it.
    const isPlainNumber = new RegExp(`^-?\\d+([${slider.dataset.decimalSeparator}]\\d+)?$`).test(textInput.value);
    slider.classList.toggle("untouched", !isPlainNumber);
    if (isPlainNumber) slider.value = textInput.value.replace(",", ".");
  };
  const setAnswer = (text) => {
    textInput.value = text;
    textInput.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const commitValue = () => setAnswer(String(Number(slider.valueAsNumber.toFixed(9))).replace(".", slider.dataset.decimalSeparator));

  // The browser moves the thumb as soon as a finger lands, before it knows whether the page is being scrolled.
  let gesture = null;
  const cancelGesture = () => {
    gesture.state = "scroll";
    setAnswer(gesture.initialAnswer);
  };
  slider.addEventListener("pointerdown", (event) => {
    gesture = event.pointerType === "mouse" ? null : { state: "undecided", x: event.screenX, y: event.screenY, initialAnswer: textInput.value };
  });
  slider.addEventListener("pointermove", (event) => {
    if (!["undecided", "tentative"].includes(gesture?.state)) return;
    const horizontal = Math.abs(event.screenX - gesture.x);
    const vertical = Math.abs(event.screenY - gesture.y);
    if (Math.max(horizontal, vertical) < DRAG_THRESHOLD_PX) return;
    if (horizontal > vertical) gesture.state = horizontal < CONFIRMED_DRAG_PX ? "tentative" : "drag";
    else cancelGesture();
  });
  slider.addEventListener("pointercancel", () => gesture && cancelGesture());
  slider.addEventListener("pointerup", () => {
    if (!gesture || gesture.state === "scroll") return;
    gesture = null;
    commitValue();
  });
  // A scroll gesture's touch events go on after its pointer events have been cancelled.
  for (const type of ["touchend", "touchcancel", "keydown"]) slider.addEventListener(type, () => (gesture = null), { passive: true });

  const handleChange = () => {
    if (gesture?.state === "scroll") syncSlider();
    else if (gesture?.state !== "undecided") commitValue();
  };
  slider.addEventListener("input", handleChange);
  slider.addEventListener("click", handleChange);
  textInput.addEventListener("input", syncSlider);
  slider.hidden = false;
  syncSlider();
}
