/** Every page. Its whole state is in the address, so links, reloads and Back all work. */

import {
  createHashHistory,
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
} from "@tanstack/react-router";
import { Crashed, NotFound, Shell } from "./shell/Shell";
import { parseSearch, stringifySearch, text } from "./shell/search";

const root = createRootRoute({ component: Shell, notFoundComponent: NotFound });
const getParentRoute = () => root;

const pages = [
  createRoute({
    getParentRoute,
    path: "/",
    validateSearch: (search): { workspace?: string } => ({ workspace: text(search.workspace) }),
    component: lazyRouteComponent(() => import("./home/HomePage"), "HomePage"),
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
