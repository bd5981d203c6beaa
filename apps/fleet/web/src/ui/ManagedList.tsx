import "./lists.css";
import { type LucideIcon, Pencil, Plus, Trash2 } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Load } from "../api/hooks.ts";
import { common } from "../i18n/common.ts";
import { formatNumber, searchable } from "../i18n/format.ts";
import { defineWords } from "../i18n/language.ts";
import { ActionButton } from "./ActionButton.tsx";
import { Button } from "./Button.tsx";
import { confirm, Dialog } from "./Dialog.tsx";
import { Empty, Loaded } from "./Feedback.tsx";
import { SearchBox } from "./Field.tsx";
import { type Column, Table } from "./Table.tsx";
import { toast } from "./toast.tsx";

export const listWords = defineWords({
  actions: ["Actions", "操作", "操作"],
  edit: (name: string) => [`Edit ${name}`, `${name} を編集`, `编辑 ${name}`],
  remove: (name: string) => [`Remove ${name}`, `${name} を削除`, `删除 ${name}`],
  askRemove: (name: string) => [`Remove ${name}?`, `${name} を削除しますか？`, `要删除 ${name} 吗？`],
  removed: (name: string) => [`Removed ${name}`, `${name} を削除しました`, `已删除 ${name}`],
});

/** Asks first, with `effect` as the explanation. It tells whether the thing is gone. */
export async function confirmRemoval(name: string, effect: string | undefined, remove: () => Promise<unknown>) {
  if (!(await confirm({ title: listWords.askRemove(name), text: effect, action: common.remove, isDanger: true }))) return false;
  await remove();
  toast(listWords.removed(name));
  return true;
}

/** Without a `row`, it adds one. `onSaved` closes it too. */
export type EditorProps<Row> = { row?: Row; rows: Row[]; onSaved: () => void; onCancel: () => void };

type Props<Row> = {
  label: string;
  list: Load<Row[]>;
  columns: Column<Row>[];
  nameOf: (row: Row) => string;
  /** What the search looks at besides the name. */
  keywords?: (row: Row) => (string | null | undefined)[];
  empty: { icon: LucideIcon; title: string; text?: string };
  /** Makes it a titled card, for a page with several. */
  heading?: { text: string };
  editor?: { form: ComponentType<EditorProps<Row>>; add: string; onlyAdds?: boolean; isWide?: boolean; isOpen?: boolean };
  removal?: { remove: (row: Row) => Promise<unknown>; effect?: string; spares?: (row: Row) => boolean };
  /** Hides all that would change something. */
  isReadOnly?: boolean;
  filters?: ComponentChildren;
  actions?: ComponentChildren;
  rowActions?: (row: Row) => ComponentChildren;
};

export function useSearch<Row>(rows: Row[] | undefined, wordsOf: (row: Row) => (string | null | undefined)[]) {
  const [value, onValue] = useState("");
  const texts = useMemo(() => rows?.map((row) => searchable(wordsOf(row).join("\n"))), [rows]);
  const wanted = searchable(value);
  return {
    found: rows?.filter((_, index) => texts?.[index]?.includes(wanted)) ?? [],
    box: (value !== "" || !!rows?.length) && <SearchBox value={value} onValue={onValue} />,
  };
}

/** A searchable table of things that are added and edited in a dialog. */
export function ManagedList<Row extends { id: number | string }>(props: Props<Row>) {
  const { label, list, nameOf, keywords, heading, filters } = props;
  const { editor, removal, actions, rowActions } = props.isReadOnly ? ({} as Partial<Props<Row>>) : props;
  const [edited, setEdited] = useState<{ row?: Row } | undefined>(editor?.isOpen ? {} : undefined);
  const search = useSearch(list.data, (row) => [nameOf(row), ...(keywords?.(row) ?? [])]);
  // A card that shares its page has no room for a search that it does not need.
  const [found, box] = heading && (list.data?.length ?? 0) < 10 ? [list.data ?? [], false] : [search.found, search.box];
  const close = () => setEdited(undefined);

  function closeAndReload() {
    close();
    list.reload();
  }
  function closeSaved() {
    closeAndReload();
    toast(common.saved);
  }
  const buttons = (row: Row) => (
    <>
      {rowActions?.(row)}
      {editor && !editor.onlyAdds && (
        <Button small variant="quiet" icon={Pencil} label={listWords.edit(nameOf(row))} onClick={() => setEdited({ row })} />
      )}
      {removal && !removal.spares?.(row) && (
        <ActionButton
          small
          variant="quiet"
          icon={Trash2}
          label={listWords.remove(nameOf(row))}
          act={async () => (await confirmRemoval(nameOf(row), removal.effect, () => removal.remove(row))) && list.reload()}
        />
      )}
    </>
  );
  const hasButtons = editor || removal || rowActions;
  const columns = props.columns.concat(hasButtons ? { title: listWords.actions, kind: "actions", cell: buttons } : []);
  return (
    <section class="card flush managed-list" aria-label={label}>
      {(heading || filters || box || actions || editor) && (
        <header>
          {heading && (
            <div class="list-heading">
              <h2>{label}</h2>
              <p class="muted">{heading.text}</p>
            </div>
          )}
          <div class="row">
            {filters}
            {box}
            {box && <span class="muted list-count">{formatNumber(found.length)}</span>}
          </div>
          <div class="row">
            {actions}
            {editor && (
              <Button variant="primary" icon={Plus} onClick={() => setEdited({})}>
                {editor.add}
              </Button>
            )}
          </div>
        </header>
      )}
      <Loaded load={list}>
        {(rows) =>
          rows.length ? (
            <Table label={label} columns={columns} rows={found} rowKey={({ id }) => id} />
          ) : (
            <Empty {...props.empty} />
          )
        }
      </Loaded>
      {editor && edited && (
        // A form that shows a secret has saved by the time that it is closed.
        <Dialog
          title={edited.row ? listWords.edit(nameOf(edited.row)) : editor.add}
          wide={editor.isWide}
          onClose={closeAndReload}
        >
          <editor.form row={edited.row} rows={list.data ?? []} onSaved={closeSaved} onCancel={close} />
        </Dialog>
      )}
    </section>
  );
}
