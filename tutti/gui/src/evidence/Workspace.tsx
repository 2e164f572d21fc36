import "./evidence.css";
import { MousePointerClick } from "lucide-react";
import { Page } from "~/ui/Page";
import { Empty } from "~/ui/States";
import { Detail } from "./Detail";
import { Filters, ProjectFilter } from "./Filters";
import { useRecords } from "./queries";
import { RecordList } from "./RecordList";
import { useView } from "./state";
import { Workers } from "./Workers";

export const HistoryPage = () => <Workspace title="History" liveOnly={false} />;
export const FleetPage = () => <Workspace title="Fleet" liveOnly />;

function Workspace({ title, liveOnly }: { title: string; liveOnly: boolean }) {
  const view = useView();
  const records = useRecords(view, liveOnly);
  const { kind, id } = view;
  return (
    <Page title={title} layout="full" actions={<ProjectFilter />}>
      <div className="evidence" data-selected={!!id}>
        <div className="evidence-list">
          {liveOnly && <Workers />}
          <Filters counts={records.data?.pages[0]?.counts} liveOnly={liveOnly} />
          <RecordList records={records} liveOnly={liveOnly} />
        </div>
        <section className="evidence-detail" aria-label="Evidence">
          {kind && id ? (
            <Detail key={`${kind}:${id}`} selection={{ kind, id }} />
          ) : (
            <Empty icon={MousePointerClick} title="Choose a record">
              See what happened in it and why: its messages, tool calls, checks and every change of
              state.
            </Empty>
          )}
        </section>
      </div>
    </Page>
  );
}
