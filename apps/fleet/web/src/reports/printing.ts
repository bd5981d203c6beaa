import { signal } from "@preact/signals";

/** While it is true, a report shows all of its rows. */
export const isPrinting = signal(false);

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    isPrinting.value = name === "beforeprint";
  });
}

export async function printPage() {
  // Nothing renders during a call of `print`, so its `beforeprint` would come too late.
  isPrinting.value = true;
  await new Promise(requestAnimationFrame);
  print();
}
