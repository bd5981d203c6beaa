function fileName(response: Response): string {
  const header = response.headers.get("Content-Disposition") ?? "";
  const encoded = /filename\*=UTF-8''([^;]+)/i.exec(header)?.[1];
  return encoded ? decodeURIComponent(encoded) : (/filename="?([^";]+)/i.exec(header)?.[1] ?? "");
}

/** Saves the answer of a call with `parseAs: "blob"`. Unlike a link, it throws the server's refusal. */
export async function download(call: Promise<{ data?: Blob; response: Response }>) {
  const { data = new Blob(), response } = await call;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(data), download: fileName(response) });
  link.click();
  // Some browsers read it only once the user has said where to save it.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
