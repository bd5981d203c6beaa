import { Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../../ui/Button.tsx";
import { Dialog } from "../../ui/Dialog.tsx";
import { ImportForm, type ImportKind } from "./ImportForm.tsx";
import { titles, words } from "./words.ts";

export function ImportButton({ kind, onImported }: { kind: ImportKind; onImported: () => void }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  function finish() {
    close();
    onImported();
  }
  return (
    <>
      <Button icon={Upload} onClick={() => setOpen(true)}>
        {words.import}
      </Button>
      {isOpen && (
        <Dialog title={titles[kind]} wide onClose={close}>
          <ImportForm kind={kind} onImported={finish} onCancel={close} />
        </Dialog>
      )}
    </>
  );
}
