import { Download } from "lucide-preact";
import { apiUrl } from "../../api/client.ts";
import { company, site } from "../../app/session.ts";
import { addDays, today } from "../../i18n/calendar.ts";
import { formatDate } from "../../i18n/format.ts";
import { LinkButton } from "../../ui/Button.tsx";
import { confirm } from "../../ui/Dialog.tsx";
import { Notice } from "../../ui/Feedback.tsx";
import { Checkbox, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { Card } from "../../ui/Page.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { useAppliesFrom } from "../AppliesFrom.tsx";
import { CompanyFields } from "./CompanyFields.tsx";
import { changeCompany } from "./changeCompany.ts";
import { WithFreshCompany } from "./WithFreshCompany.tsx";
import { words } from "./words.ts";

export function CompanySettings() {
  return <WithFreshCompany>{() => <Cards />}</WithFreshCompany>;
}

function Cards() {
  return (
    <div class="columns" style={{ "--column": "460px" }}>
      <General />
      <TileServer />
      <Retention />
      <Card title={words.export} subtitle={words.exportText}>
        <div class="row">
          {/* A link lets the browser stream it to disk. */}
          <LinkButton icon={Download} href={apiUrl(`/api/companies/${company().id}/export`)} download>
            {words.exportAll}
          </LinkButton>
        </div>
      </Card>
    </div>
  );
}

function General() {
  const { name, time_zone, day_start } = company();
  const saved = { name, time_zone, day_start };
  const [draft, bind] = useDraft(saved);
  const applies = useAppliesFrom();
  const movesDays = draft.time_zone !== saved.time_zone || draft.day_start !== saved.day_start;
  return (
    <Card title={words.general}>
      <Form onSubmit={() => changeCompany(draft, movesDays ? applies.query : {})}>
        <CompanyFields bind={bind} />
        {movesDays && applies.fields}
      </Form>
    </Card>
  );
}

function TileServer() {
  const [tiles, bind] = useDraft(company().tiles ?? { url: "", attribution: "", is_gcj02: false });
  const url = tiles.url.trim();
  return (
    <Card title={words.map} subtitle={site.value?.tiles ? words.siteTiles : words.noTiles}>
      <Form onSubmit={() => changeCompany({ tiles: url ? { ...tiles, url } : null })}>
        <TextField
          label={words.tileUrl}
          hint={words.tileUrlHint}
          inputMode="url"
          placeholder="https://tiles.example.com/{z}/{x}/{y}.png"
          {...bind("url")}
        />
        {url && (
          <>
            <TextField label={words.attribution} value={tiles.attribution ?? ""} onValue={bind("attribution").onValue} />
            <Checkbox label={words.gcj02} hint={words.gcj02Hint} value={!!tiles.is_gcj02} onValue={bind("is_gcj02").onValue} />
          </>
        )}
      </Form>
    </Card>
  );
}

const [LEAST_DAYS, MOST_DAYS] = [31, 36_500];

function Retention() {
  const kept = company().keep_days;
  const [draft, bind] = useDraft({ isLimited: kept != null, days: String(kept ?? 731) });
  const days = draft.isLimited ? Number(draft.days) : null;
  const losesRecords = days !== null && days >= LEAST_DAYS && days <= MOST_DAYS && days < (kept ?? Infinity);
  const warning = losesRecords && words.lossWarning(formatDate(addDays(today(), -days)));

  async function save() {
    if (warning && !(await confirm({ title: words.askLoss, text: warning, action: words.removeOld, isDanger: true }))) return;
    await changeCompany({ keep_days: days });
  }
  return (
    <Card title={words.retention} subtitle={kept == null ? words.keptForGood : words.keptFor(kept)}>
      <Form onSubmit={save}>
        <Checkbox label={words.removeOld} {...bind("isLimited")} />
        {draft.isLimited && (
          <TextField
            label={words.keepDays}
            hint={words.keepDaysHint}
            type="number"
            required
            min={LEAST_DAYS}
            max={MOST_DAYS}
            {...bind("days")}
          />
        )}
        {warning && <Notice tone="warn">{warning}</Notice>}
      </Form>
    </Card>
  );
}
