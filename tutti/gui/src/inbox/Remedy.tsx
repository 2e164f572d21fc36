import { useMutation } from "@tanstack/react-query";
import { http } from "~/api/client";
import { Button, Command } from "~/ui/Button";

/** The daemon names the command that moves a wait on. Where the page can do the same, it offers to. */
export function Remedy({ command }: { command: string }) {
  const agentID = /^tutti agent resume ([^\s']+)$/.exec(command)?.[1];
  const retry = useMutation({
    async mutationFn() {
      if (agentID)
        await http.POST("/v1/agents/{agentID}/resume", { params: { path: { agentID } } });
      else await http.POST("/v1/recover", { body: {} });
    },
  });
  if (!agentID && command !== "tutti recover") return <Command>{command}</Command>;
  return (
    <div>
      <Button busy={retry.isPending} onClick={() => retry.mutate()}>
        Try again now
      </Button>
    </div>
  );
}
