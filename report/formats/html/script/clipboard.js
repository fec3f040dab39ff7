// Buttons that copy text.
import { element } from "./dom.js";

/**
 * For a page that is served without TLS, and so has no navigator.clipboard.
 * @param {string} text
 */
function copyByCommand(text) {
  document.oncopy = event => {
    event.preventDefault();
    if (event.clipboardData) event.clipboardData.setData("text/plain", text);
  };
  const copied = document.execCommand("copy");
  document.oncopy = null;
  return copied;
}

/** @param {string} label @param {() => string} compose */
export function copyButton(label, compose) {
  const outcome = element("span", "");
  outcome.setAttribute("role", "status");
  const button = element("button", "copy", label, outcome);
  button.onclick = async () => {
    const text = compose();
    let copied = true;
    try {
      await navigator.clipboard.writeText(text);
    } catch (error) {
      copied = copyByCommand(text);
    }
    outcome.textContent = copied ? " ✓" : ": the browser refused";
  };
  button.onblur = () => outcome.replaceChildren();
  return button;
}
