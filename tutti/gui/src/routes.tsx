/** Every page. Its whole state is in the address, so links, reloads and Back all work. */

import {
  createHashHistory,
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
} from "@tanstack/react-router";
import { validateView } from "./evidence/state";
import { parseFocus } from "./issue/focus";
import { Crashed, NotFound, Shell } from "./shell/Shell";
import { parseSearch, stringifySearch, text } from "./shell/search";
import { parseView } from "./tasks/views";

const root = createRootRoute({ component: Shell, notFoundComponent: NotFound });
const getParentRoute = () => root;

const pages = [
  createRoute({
    getParentRoute,
    path: "/",
    validateSearch: (search): { workspace?: string } => ({ workspace: text(search.workspace) }),
    component: lazyRouteComponent(() => import("./home/HomePage"), "HomePage"),
  }),
  createRoute({
    getParentRoute,
    path: "/conversations/$id",
    validateSearch: parseFocus,
    remountDeps: ({ params }) => params,
    component: lazyRouteComponent(
      () => import("./conversation/ConversationPage"),
      "ConversationPage",
    ),
  }),
  createRoute({
    getParentRoute,
    path: "/issues",
    component: lazyRouteComponent(() => import("./issue/IssuesPage"), "IssuesPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/issues/$id",
    validateSearch: parseFocus,
    remountDeps: ({ params }) => params,
    component: lazyRouteComponent(() => import("./issue/IssuePage"), "IssuePage"),
  }),
  createRoute({
    getParentRoute,
    path: "/tasks",
    component: lazyRouteComponent(() => import("./tasks/TasksPage"), "TasksPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/tasks/$id",
    validateSearch: parseView,
    remountDeps: ({ params }) => params,
    component: lazyRouteComponent(() => import("./tasks/TaskPage"), "TaskPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/fleet",
    validateSearch: validateView,
    component: lazyRouteComponent(() => import("./evidence/Workspace"), "FleetPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/history",
    validateSearch: validateView,
    component: lazyRouteComponent(() => import("./evidence/Workspace"), "HistoryPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/autopilot",
    validateSearch: (search): { project?: string } => ({ project: text(search.project) }),
    component: lazyRouteComponent(() => import("./autopilot/AutopilotPage"), "AutopilotPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/autopilot/$id",
    remountDeps: ({ params }) => params,
    component: lazyRouteComponent(() => import("./autopilot/AttemptPage"), "AttemptPage"),
  }),
];

export function createAppRouter() {
  return createRouter({
    routeTree: root.addChildren(pages),
    history: createHashHistory(),
    parseSearch,
    stringifySearch,
    defaultErrorComponent: Crashed,
    defaultPreload: "intent",
  });
}

declare module "@tanstack/react-router" {
  interface Register {
    router: ReturnType<typeof createAppRouter>;
  }
}
