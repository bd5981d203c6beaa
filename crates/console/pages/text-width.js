// SVG neither wraps nor shortens text, so it is measured here.

const context = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * @param {string} text
 * @param {string} font Its weight and size, as in the style sheet.
 */
export function textWidth(text, font) {
  context.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return context.measureText(text).width;
}

/**
 * Leaves out the middle, since the names of siblings tend to differ at their ends.
 * @param {string} text
 * @param {string} font
 * @param {number} width
 */
export function shortened(text, font, width) {
  if (textWidth(text, font) <= width) return text;
  const letters = [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);
  for (let kept = Math.min(letters.length - 1, 48); kept > 2; kept--) {
    const tail = Math.floor(kept * 0.4);
    const short = `${letters.slice(0, kept - tail).join("")}…${letters.slice(-tail).join("")}`;
    if (textWidth(short, font) <= width) return short;
  }
  return `${letters[0]}…`;
}
