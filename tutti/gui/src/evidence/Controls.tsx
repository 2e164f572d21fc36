import { type ReactNode, useState } from "react";
import { ApiError, http, type Schemas } from "~/api/client";
import { StandingBadge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Facts } from "~/ui/Page";
import { Prose } from "~/ui/Prose";
import { Notice } from "~/ui/States";
import { rereadDetail } from "./queries";
import { type EvidenceRecord, KINDS } from "./state";

type Control = Schemas["ControlView"];

const DESTRUCTIVE = ["cancel", "archive"];

export function Controls(props: { detail: Schemas["RecordDetail"]; children: ReactNode }) {
  const { detail } = props;
  // As they were at the click: the user confirms that state, whatever has happened since.
  const [asked, setAsked] = useState<{ control: Control; record: EvidenceRecord }>();
  const [conflict, setConflict] = useState<string>();

  async function send({ name, token }: Control, record: EvidenceRecord) {
    try {
      await http.POST("/v1/evidence/records/{kind}/{id}/controls/{name}", {
        params: { path: { ...record.ref, name } },
        body: { token },
      });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      // The user is told to look again, so the page must be current by then.
      await rereadDetail();
      setConflict(error.message);
    }
  }
  return (
    <>
      <div className="row wrap evidence-controls">
        {props.children}
        {detail.controls.map((control) => (
          <Button
            key={control.name}
            onClick={() => {
              setConflict(undefined);
              setAsked({ control, record: detail.record });
            }}
          >
            {control.label}
          </Button>
        ))}
      </div>
      {conflict && (
        <div className="evidence-conflict">
          <Notice
            tone="danger"
            action={<Button onClick={() => setConflict(undefined)}>Dismiss</Button>}
          >
            <strong>Conflict.</strong> <Prose>{conflict}</Prose>
          </Notice>
        </div>
      )}
      {asked && (
        <Confirm
          title={`${asked.control.label}?`}
          action={asked.control.label}
          danger={DESTRUCTIVE.includes(asked.control.name)}
          onConfirm={() => send(asked.control, asked.record)}
          onClose={() => setAsked(undefined)}
        >
          <Facts
            facts={{
              [KINDS[asked.record.ref.kind]]: asked.record.title,
              Status: <StandingBadge of={asked.record.verdict} />,
            }}
          />
          <p>{asked.control.risk}</p>
        </Confirm>
      )}
    </>
  );
}
