import { Undo2 } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { ApiError } from "../../api/errors.ts";
import type { Zone } from "../../api/types.ts";
import { here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import type { FleetMap } from "../../map/createMap.ts";
import { zoneGeometry } from "../../map/zones.ts";
import { Button } from "../../ui/Button.tsx";
import { Checkbox, Field, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { optionsOf } from "../../ui/options.ts";
import { numberText, typedNumber, useDraft } from "../../ui/useDraft.ts";
import { useAppliesFrom } from "../AppliesFrom.tsx";
import { words as setupWords } from "../words.ts";
import { drawOutline } from "./drawing.ts";
import { emptyOutline, faultOf, type Outline, outlineOf, shapeOf } from "./outline.ts";
import { shapeHints, shapeNames, words } from "./words.ts";

type Props = { zone?: Zone; map: FleetMap; onSaved: () => void; onCancel: () => void };

export function ZoneForm({ zone, map, onSaved, onCancel }: Props) {
  const [draft, bind] = useDraft({
    name: zone?.name ?? "",
    is_danger: zone?.is_danger ?? false,
    speed_limit: numberText(zone?.speed_limit),
    confirm_s: numberText(zone?.confirm_s),
  });
  const [outline, setOutline] = useState(zone ? outlineOf(zone.shape) : emptyOutline("circle"));
  const [earlier, setEarlier] = useState<Outline[]>([]);
  const { query, fields } = useAppliesFrom();
  const shape = shapeOf(outline);

  function change(changed: Outline) {
    setEarlier((earlier) => [...earlier, outline]);
    setOutline(changed);
  }
  function undo() {
    setOutline(earlier.at(-1) ?? outline);
    setEarlier(earlier.slice(0, -1));
  }
  useLayoutEffect(() => drawOutline(map, outline, draft.is_danger, change), [map, outline, draft.is_danger]);

  async function save() {
    const fault = faultOf(outline);
    if (fault || !shape) throw new ApiError("invalid", fault ?? "");
    const body = { ...draft, shape, speed_limit: typedNumber(draft.speed_limit), confirm_s: typedNumber(draft.confirm_s) };
    await (zone
      ? api.PUT("/api/companies/{company}/zones/{zone}", { params: { path: { ...here(), zone: zone.id }, query }, body })
      : api.POST("/api/companies/{company}/zones", { params: { path: here(), query }, body }));
    onSaved();
  }

  return (
    <Form onSubmit={save} onCancel={onCancel}>
      <fieldset class="zone-shape" aria-label={words.shape}>
        <div class="joined">
          {optionsOf(shapeNames).map(({ value, label }) => (
            <Button
              key={value}
              aria-pressed={value === outline.kind}
              onClick={() => value !== outline.kind && change(emptyOutline(value))}
            >
              {label}
            </Button>
          ))}
        </div>
        <Button icon={Undo2} label={words.undo} disabled={earlier.length === 0} onClick={undo} />
        <small>{shapeHints[outline.kind]}</small>
      </fieldset>
      <TextField label={common.name} required {...bind("name")} />
      <div class="columns" style={{ "--column": "120px" }}>
        {outline.kind !== "polygon" && (
          <TextField
            label={outline.kind === "circle" ? words.radius : words.reach}
            type="number"
            required
            min={1}
            step="any"
            value={outline.radius}
            onValue={(radius) => setOutline({ ...outline, radius })}
          />
        )}
        <TextField
          label={words.speedLimit}
          placeholder={setupWords.none}
          type="number"
          min={1}
          step="any"
          {...bind("speed_limit")}
        />
      </div>
      <Checkbox label={words.danger} hint={words.dangerHint} {...bind("is_danger")} />
      <details class="folded">
        <summary>{words.more}</summary>
        <div class="stack">
          <Field label={words.points} hint={words.pointsHint}>
            {(ids) => (
              <textarea
                {...ids}
                rows={4}
                value={outline.text}
                onInput={(event) => setOutline({ ...outline, text: event.currentTarget.value })}
                onChange={() => shape && map.fit(zoneGeometry(shape, map).getExtent())}
              />
            )}
          </Field>
          <TextField
            label={words.confirm}
            hint={words.confirmHint}
            placeholder={draft.is_danger ? "0" : "60"}
            type="number"
            min={0}
            {...bind("confirm_s")}
          />
          {fields}
        </div>
      </details>
    </Form>
  );
}
