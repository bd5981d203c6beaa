import "./imports.css";
import { Download, FileSpreadsheet } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api, data } from "../../api/client.ts";
import { ApiError, hasCode } from "../../api/errors.ts";
import { useAction, useLoad } from "../../api/hooks.ts";
import { here } from "../../app/session.ts";
import { language } from "../../i18n/language.ts";
import { Button } from "../../ui/Button.tsx";
import { download } from "../../ui/download.ts";
import { ErrorNotice, Loaded, Notice } from "../../ui/Feedback.tsx";
import { SelectField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { optionsOf } from "../../ui/options.ts";
import { Figures } from "../../ui/Page.tsx";
import { Table } from "../../ui/Table.tsx";
import { toast } from "../../ui/toast.tsx";
import { columnTexts, dateOrderNames, encodingNames, type titles, words } from "./words.ts";

export type ImportKind = keyof typeof titles;
type Encoding = keyof typeof encodingNames;
type DateOrder = keyof typeof dateOrderNames;
/** The bytes are held, so that what is applied is what was checked. `turn` tells a mended file from the one before. */
type Upload = { name: string; bytes: ArrayBuffer; turn: number };

const MOST_BYTES = 20 * 1024 * 1024;
/** What Excel saves as CSV on a computer of each language. */
const USUAL_ENCODINGS = { en: "windows-1252", ja: "shift_jis", zh: "gb18030" } as const;

function send(kind: ImportKind, { bytes }: Upload, choices: { check: boolean; encoding?: Encoding; date_order: DateOrder }) {
  const query = { ...choices, date_order: choices.date_order === "unsaid" ? undefined : choices.date_order };
  return data(
    api.POST(`/api/companies/{company}/imports/${kind}`, {
      params: { path: here(), query: { ...query, language: language.value } },
      headers: { "Content-Type": "application/octet-stream" },
      body: bytes as never,
      bodySerializer: (body) => body,
    }),
  );
}

const firstLines = ({ bytes }: Upload, encoding: Encoding) =>
  new TextDecoder(encoding)
    .decode(bytes.slice(0, 2000), { stream: true })
    .split(/\r\n?|\n/)
    .slice(0, 4)
    .join("\n");

export function ImportForm({ kind, onImported, onCancel }: { kind: ImportKind; onImported: () => void; onCancel: () => void }) {
  const [upload, setUpload] = useState<Upload>();
  const [encoding, setEncoding] = useState<Encoding>();
  const [date_order, setDateOrder] = useState<DateOrder>("unsaid");
  const check = useLoad(
    async () => upload && send(kind, upload, { check: true, encoding, date_order }),
    [upload?.turn, encoding, date_order],
  );

  const needsEncoding = !encoding && hasCode(check.error, "encoding");
  useEffect(() => {
    if (needsEncoding) setEncoding(USUAL_ENCODINGS[language.value]);
  }, [needsEncoding]);

  const choice = useAction(async (input: HTMLInputElement) => {
    const file = input.files?.[0];
    if (!file) return;
    // Or else the same file, once mended, would be no change.
    input.value = "";
    setUpload(undefined);
    setEncoding(undefined);
    if (file.size > MOST_BYTES) throw new ApiError("too_large", words.formats);
    setUpload({ name: file.name, bytes: await file.arrayBuffer(), turn: performance.now() });
  });

  async function apply() {
    if (!upload) return;
    const outcome = await send(kind, upload, { check: false, encoding, date_order });
    // Someone has changed the company's data since the check.
    if (!outcome.is_applied && outcome.errors.length) return check.reload();
    toast(words.imported(outcome.added, outcome.changed));
    onImported();
  }

  const isReady = check.data?.errors.length === 0 && check.data.added + check.data.changed > 0;
  return (
    <Form submit={words.apply} onSubmit={apply} onCancel={onCancel} disabled={!isReady}>
      <p class="muted">{columnTexts[kind]}</p>
      <Templates kind={kind} />
      <label class="drop-zone">
        <FileSpreadsheet aria-hidden />
        <strong>{upload?.name ?? words.choose}</strong>
        <small>{upload ? words.chooseAgain : words.formats}</small>
        <input
          type="file"
          accept=".xlsx,.xls,.ods,.csv,.tsv,.txt"
          title=""
          onChange={(event) => choice.run(event.currentTarget)}
        />
      </label>
      <ErrorNotice error={choice.error} />
      {upload && encoding && (
        <>
          <SelectField
            label={words.encoding}
            hint={words.encodingHint}
            options={optionsOf(encodingNames)}
            value={encoding}
            onValue={setEncoding}
          />
          <pre class="first-lines">{firstLines(upload, encoding)}</pre>
        </>
      )}
      {kind === "shifts" && (
        <SelectField label={words.dateOrder} options={optionsOf(dateOrderNames)} value={date_order} onValue={setDateOrder} />
      )}
      {upload && !needsEncoding && <Loaded load={check}>{(outcome) => outcome && <Findings {...outcome} />}</Loaded>}
    </Form>
  );
}

function Templates({ kind }: { kind: ImportKind }) {
  const saving = useAction((format: "xlsx" | "csv") => {
    const params = { path: here(), query: { format, language: language.value } };
    return download(api.GET(`/api/companies/{company}/imports/${kind}/template`, { params, parseAs: "blob" }));
  });
  return (
    <>
      <div class="row">
        {(["xlsx", "csv"] as const).map((format) => (
          <Button key={format} small icon={Download} aria-busy={saving.isBusy} onClick={() => saving.run(format)}>
            {`${words.template} ${format.toUpperCase()}`}
          </Button>
        ))}
      </div>
      <ErrorNotice error={saving.error} />
    </>
  );
}

function Findings({ added, changed, unchanged, ignored_columns, errors }: Awaited<ReturnType<typeof send>>) {
  return (
    <>
      {ignored_columns.length > 0 && <Notice tone="warn">{words.ignored(ignored_columns.join(", "))}</Notice>}
      {errors.length ? (
        <>
          <Notice tone="bad">{words.faulty(errors.length)}</Notice>
          <div class="card flush import-errors">
            <Table
              label={words.errors}
              rows={errors.map((error, index) => ({ ...error, index }))}
              rowKey={({ index }) => index}
              columns={[
                { title: words.row, cell: ({ row }) => row },
                { title: words.column, cell: ({ column }) => column },
                { title: words.problem, kind: "title", cell: ({ message }) => message },
              ]}
            />
          </div>
        </>
      ) : (
        <>
          <Notice tone={added + changed ? "good" : "info"}>{added + changed ? words.ready : words.nothingNew}</Notice>
          <Figures
            figures={[
              [words.added, added],
              [words.changed, changed],
              [words.unchanged, unchanged],
            ]}
          />
        </>
      )}
    </>
  );
}
