/** Choosing an agent and its settings from what it really offers. */

import { useQuery } from "@tanstack/react-query";
import { Bot, Brain, Cpu, LoaderCircle, type LucideIcon, Shield } from "lucide-react";
import { agentOptions, useAgents } from "~/api/agents";
import { messageOf, type Schemas } from "~/api/client";
import { Select } from "~/ui/Field";
import { Prose } from "~/ui/Prose";

/** An empty value stands for the agent's default. */
export type Settings = Schemas["SessionView"]["settings"];

export const DEFAULT_SETTINGS: Settings = { model: "", permissionModeId: "", reasoningEffort: "" };

interface Common {
  workspaceId: string;
  agentId: string;
  quiet?: boolean;
  disabled?: boolean;
}

export function AgentSelect({
  workspaceId,
  agentId,
  onChange,
  ...look
}: Common & { onChange: (id: string) => void }) {
  const agents = useAgents(workspaceId).data?.agents ?? [];
  const options = agents.map(({ id, name, availability }) => {
    const disabled = availability.status === "unavailable";
    const ambiguous = agents.some((other) => other.name === name && other.id !== id);
    return {
      value: id,
      disabled,
      label: `${ambiguous ? id : name}${disabled ? " (unavailable)" : ""}`,
    };
  });
  return (
    <Select
      label="Agent"
      icon={Bot}
      value={agentId}
      options={options}
      onChange={onChange}
      {...look}
    />
  );
}

interface SettingsProps extends Common {
  settings: Settings;
  /** What an empty value stands for, where a model plan overrides the agent's default. */
  defaults?: Partial<Settings>;
  onChange: (settings: Settings) => void;
}

export function AgentSettings({
  workspaceId,
  agentId,
  settings,
  defaults,
  onChange,
  ...look
}: SettingsProps) {
  const { data: offer, error, isLoading } = useQuery(agentOptions(workspaceId, agentId));
  if (isLoading)
    return (
      <LoaderCircle className="spin muted" role="img" aria-label="Asking the agent" aria-busy />
    );

  const defaultOf = (name: keyof Settings) => defaults?.[name] || offer?.defaults[name] || "";
  const effortsOf = (model: string) => {
    const allowed = offer?.effortsByModel[model || defaultOf("model")];
    return offer?.reasoningEfforts.filter(({ id }) => allowed?.includes(id) ?? true) ?? [];
  };

  function change(changed: Settings) {
    const supported = effortsOf(changed.model).some(({ id }) => id === changed.reasoningEffort);
    onChange(supported ? changed : { ...changed, reasoningEffort: "" });
  }

  function select(
    name: keyof Settings,
    label: string,
    icon: LucideIcon,
    choices: Schemas["Choice"][] = [],
  ) {
    if (!choices.length && !settings[name]) return null;
    const standard = choices.find(({ id }) => id === defaultOf(name))?.label;
    const options = [
      { value: "", label: standard ? `${standard} (default)` : `Default ${label.toLowerCase()}` },
      ...choices.map(({ id, label }) => ({ value: id, label })),
    ];
    const choose = (value: string) => change({ ...settings, [name]: value });
    return (
      <Select
        label={label}
        icon={icon}
        value={settings[name]}
        options={options}
        onChange={choose}
        {...look}
      />
    );
  }

  return (
    <>
      {select("model", "Model", Cpu, offer?.models)}
      {select("reasoningEffort", "Effort", Brain, effortsOf(settings.model))}
      {select("permissionModeId", "Permission mode", Shield, offer?.permissionModes)}
      {error && !look.disabled && (
        <p className="toned small" data-tone="danger">
          <Prose>{messageOf(error)}</Prose>
        </p>
      )}
    </>
  );
}
