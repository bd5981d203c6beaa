import "./day.css";
import { CalendarX, Printer } from "lucide-preact";
import { useLoad } from "../api/hooks.ts";
import { allVehicles } from "../api/lists.ts";
import { navigate, type PageProps } from "../app/router.ts";
import { companyLink } from "../app/session.ts";
import { isDate, today } from "../i18n/calendar.ts";
import { common } from "../i18n/common.ts";
import { formatDate } from "../i18n/format.ts";
import { LinkButton } from "../ui/Button.tsx";
import { DayPicker } from "../ui/DatePickers.tsx";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { Card, Page } from "../ui/Page.tsx";
import { Picker } from "../ui/Picker.tsx";
import { DayView } from "./DayView.tsx";
import { loadDay } from "./day.ts";
import { words } from "./words.ts";

export function DayPage({ params, query }: PageProps) {
  const vehicle = Number(params.vehicle);
  const date = isDate(params.date) ? params.date : today();
  const vehicles = useLoad(allVehicles, []);
  const day = useLoad(() => loadDay(vehicle, date), [vehicle, date], { refreshMs: date === today() ? 30_000 : 0 });
  const name = vehicles.data?.find(({ id }) => id === vehicle)?.name ?? day.data?.sheets[0]?.vehicle;
  const go = (vehicle: number | null, date: string) => navigate(companyLink(`/vehicles/${vehicle}/${date}`));

  const actions = (
    <div class="day-controls">
      <Picker label={common.vehicle} items={vehicles.data ?? []} value={vehicle} onValue={(id) => go(id, date)} />
      <DayPicker value={date} onValue={(date) => go(vehicle, date)} />
      <LinkButton icon={Printer} href={companyLink("/reports/work-sheets", { date, vehicle })}>
        {words.workSheet}
      </LinkButton>
    </div>
  );
  return (
    <Page title={name ?? common.vehicle} subtitle={formatDate(date)} actions={actions}>
      <Loaded load={day}>
        {(day) =>
          day.sheets.length || day.track.time.length || day.violations.length ? (
            <DayView key={`${vehicle} ${date}`} day={day} at={Number(query.get("at")) || null} />
          ) : (
            <Card>
              <Empty icon={CalendarX} title={words.noRecords} text={words.noRecordsDetail} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
