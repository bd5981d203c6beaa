// A page's address is `#/PAGE` or `#/PAGE/NAME`.

/**
 * A page lives from a navigation until its signal aborts, and is drawn at every update.
 * @typedef {import("./mount.js").Page<Api.Status>} Page
 * @typedef {ReturnType<Page>} View
 */

/**
 * @param {string} page
 * @param {string} [name]
 */
export function href(page, name) {
  return name === undefined ? `#/${page}` : `#/${page}/${encodeURIComponent(name)}`;
}

/** @returns {{page: string, name?: string}} */
export function currentRoute() {
  const [, page = "", name] = /^#\/([^/]*)(?:\/(.*))?$/.exec(location.hash) ?? [];
  try {
    return { page, name: name === undefined ? undefined : decodeURIComponent(name) };
  } catch {
    // It was typed by hand, with a bare percent sign.
    return { page, name };
  }
}
