import { useMutation } from "@tanstack/react-query";
import { Link, type LinkProps } from "@tanstack/react-router";
import { useState } from "react";
import { Button, Command } from "~/ui/Button";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { type Action, type Offerer, type Progress, pageOf, take } from "./api";

interface Props {
  offerer: Offerer;
  action: Action;
  onDone?: (after: Progress) => void;
}

/** One action that the daemon offers. It asks first if the action has a risk. */
export function ActionButton({ offerer, action, onDone }: Props) {
  const { how, label, risk, asks } = action;
  const [asking, setAsking] = useState(false);
  const sending = useMutation({ mutationFn: () => take(offerer, action).then(onDone) });
  if (how === "terminal") return <Command>{action.command}</Command>;
  if (how === "open") {
    const page: LinkProps =
      action.kind === "see_workers" ? { to: "/fleet" } : pageOf(action.subject, action.arguments);
    return (
      <Link {...page} className="button">
        {label}
      </Link>
    );
  }
  return (
    <>
      <Button busy={sending.isPending} onClick={() => (risk ? setAsking(true) : sending.mutate())}>
        {label}
      </Button>
      {asking && (
        <Confirm
          title={`${label}?`}
          action={label}
          onConfirm={({ text }) => take(offerer, action, text).then(onDone)}
          onClose={() => setAsking(false)}
        >
          <p>{risk}</p>
          {asks && (
            <Field label={asks}>
              <input name="text" required />
            </Field>
          )}
        </Confirm>
      )}
    </>
  );
}
