/** Set the values of a form's controls, by name. */
export function fillForm(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const control = form.elements[name];
    if (control?.type === "checkbox") control.checked = value === control.value;
    else if (control) control.value = value;
  }
}
