import "./live.css";
import { Truck } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { allPages, api } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import { allDrivers, allZones } from "../api/lists.ts";
import { Redirect } from "../app/Redirect.ts";
import { type PageProps, setQuery } from "../app/router.ts";
import { can, company, companyLink, here } from "../app/session.ts";
import { words as app } from "../app/words.ts";
import { Empty, Loaded } from "../ui/Feedback.tsx";
import { useTitle } from "../ui/Page.tsx";
import { Tabs } from "../ui/Tabs.tsx";
import { isPhone, isWide } from "../ui/theme.ts";
import { WarningCount, WarningsPanel } from "../warnings/WarningsPanel.tsx";
import { words as warningWords } from "../warnings/words.ts";
import { Board } from "./board.ts";
import { type Feed, feedOf } from "./feed.ts";
import { LiveMap } from "./LiveMap.tsx";
import { VehicleCard } from "./VehicleCard.tsx";
import { VehiclesPanel } from "./VehiclesPanel.tsx";
import { words } from "./words.ts";

const LISTS_EVERY_MS = 60_000;

export function LivePage({ query }: PageProps) {
  const feed = feedOf(company().id);
  const board = useMemo(() => new Board(feed), [feed]);
  const vehicleCount = useLoad(
    async () => {
      const vehicles = allPages((query) => api.GET("/api/companies/{company}/live", { params: { path: here(), query } }));
      board.setLists(...(await Promise.all([vehicles, allDrivers()])));
      return board.vehicles.length;
    },
    [],
    { refreshMs: LISTS_EVERY_MS },
  );
  const isLoaded = vehicleCount.data !== undefined;
  useEffect(() => (isLoaded ? board.start(vehicleCount.reload) : undefined), [board, isLoaded]);

  // A refresh that fails leaves the page as it is: the top bar tells of a lost connection.
  if (vehicleCount.data) return <Live feed={feed} board={board} query={query} />;
  return (
    <Loaded load={vehicleCount}>
      {() =>
        can("admin") ? (
          <Redirect to={companyLink("/start")} />
        ) : (
          <Empty icon={Truck} title={words.noVehicles} text={words.noVehiclesDetail} />
        )
      }
    </Loaded>
  );
}

function Live({ feed: { warnings }, board, query }: { feed: Feed; board: Board; query: URLSearchParams }) {
  const zones = useLoad(allZones, [], { refreshMs: 5 * LISTS_EVERY_MS });
  const [followedId, setFollowedId] = useState<number | null>(null);

  const locatedId = query.get("warning");
  const located = locatedId ? warnings.list.value?.find(({ id }) => id === locatedId) : undefined;
  const selectedId = board.get(Number(query.get("vehicle")) || located?.vehicle_id)?.id ?? null;
  const isFollowing = selectedId !== null && followedId === selectedId;
  const tab = query.get("tab") === "warnings" ? "warnings" : "vehicles";
  const urgentIds = warnings.urgentVehicles.value;
  const count = warnings.list.value?.length;
  useTitle(count ? `(${count}) ${app.live}` : app.live);

  function select(vehicle: number | null, warning: string | null = null) {
    setFollowedId(null);
    setQuery({ vehicle, warning });
  }

  const vehiclesPanel = <VehiclesPanel board={board} urgentIds={urgentIds} selectedId={selectedId} onSelect={select} />;
  const warningsPanel = (
    <WarningsPanel warnings={warnings} locatedId={locatedId} onLocate={({ vehicle_id, id }) => select(vehicle_id, id)} />
  );
  const card = selectedId !== null && (
    <VehicleCard
      board={board}
      id={selectedId}
      located={located}
      isFollowing={isFollowing}
      onFollow={(follows) => setFollowedId(follows ? selectedId : null)}
      onClose={() => select(null)}
    />
  );
  const warningsLabel = (
    <>
      {warningWords.warnings} <WarningCount warnings={warnings} />
    </>
  );
  // A phone has room for the card only in place of the list, and a warning is acknowledged in that list.
  const isCardBelow = isPhone.value && card && tab === "vehicles";

  return (
    <div class="live">
      <h1 class="visually-hidden">{app.live}</h1>
      {isWide.value ? (
        vehiclesPanel
      ) : (
        <div class="tabbed-panels">
          <Tabs
            label={app.live}
            tabs={[
              { value: "vehicles", label: app.vehicles },
              { value: "warnings", label: warningsLabel },
            ]}
            value={tab}
            onValue={(tab) => setQuery({ tab })}
          />
          {tab === "warnings" ? warningsPanel : isCardBelow ? card : vehiclesPanel}
        </div>
      )}
      <LiveMap
        board={board}
        zones={zones.data}
        urgentIds={urgentIds}
        selectedId={selectedId}
        located={located}
        isFollowing={isFollowing}
        onSelect={select}
        onPan={() => setFollowedId(null)}
      >
        {!isPhone.value && card}
      </LiveMap>
      {isWide.value && warningsPanel}
    </div>
  );
}
