import "./shell.css";
import { type ErrorComponentProps, Link, Outlet, useRouter } from "@tanstack/react-router";
import { Compass, KeyRound, TriangleAlert, Unplug } from "lucide-react";
import { useEffect } from "react";
import { messageOf } from "~/api/client";
import { connection } from "~/api/events";
import { token } from "~/api/token";
import { useStore } from "~/store";
import { Button, Command } from "~/ui/Button";
import { Dialog } from "~/ui/Dialog";
import { Page } from "~/ui/Page";
import { Empty } from "~/ui/States";
import { Toasts } from "~/ui/Toasts";
import { drawerOpen } from "./navigation";
import { Palette } from "./Palette";
import { Sidebar } from "./Sidebar";

const closeDrawer = () => drawerOpen.set(false);

export function Shell() {
  const signedIn = useStore(token);
  const lost = useStore(connection) === "lost";
  const drawer = useStore(drawerOpen);
  const router = useRouter();
  useEffect(() => router.subscribe("onBeforeNavigate", closeDrawer), [router]);
  if (!signedIn) return <SignIn />;
  return (
    <div className="shell">
      <button
        type="button"
        className="skip"
        onClick={() => document.querySelector("main")?.focus()}
      >
        Skip to the page
      </button>
      <Sidebar />
      {drawer && (
        <Dialog label="Navigation" className="drawer" onClose={closeDrawer}>
          <Sidebar />
        </Dialog>
      )}
      <main tabIndex={-1}>
        {lost && (
          <p className="offline" role="alert">
            <Unplug />
            <span>
              The daemon does not answer, so this page may be out of date. Agents keep working. If
              it stays away, run <code>tutti up</code>.
            </span>
          </p>
        )}
        <Outlet />
      </main>
      <Palette />
      <Toasts />
    </div>
  );
}

function SignIn() {
  return (
    <main className="sign-in">
      <title>Sign in · Tutti</title>
      <h1 className="unseen">Sign in</h1>
      <Empty
        icon={KeyRound}
        title="Sign in from your terminal"
        action={<Command>tutti open</Command>}
      >
        This command opens a link that signs the browser in. After that, a bookmark is enough.
      </Empty>
    </main>
  );
}

export function NotFound() {
  const home = (
    <Link to="/" className="button">
      Go home
    </Link>
  );
  return (
    <Page title="Not found" layout="full">
      <Empty icon={Compass} title="There is nothing at this address" action={home}>
        It may have been deleted, or belong to another state folder.
      </Empty>
    </Page>
  );
}

export function Crashed({ error }: ErrorComponentProps) {
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <Page title="Error" layout="full">
      <Empty icon={TriangleAlert} title="This page could not be shown" action={reload}>
        {messageOf(error)}
      </Empty>
    </Page>
  );
}
