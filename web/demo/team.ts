// The simulated team: its leaderboard and its switch.
import { byId, h, setText } from "../shared/dom.ts";
import { List } from "../shared/list.ts";
import { pauseTeam } from "./actions.ts";
import { type Rows, watch } from "./api.ts";
import { avatar, showCount } from "./parts.ts";

export function mountLeaderboard(): void {
  const parent = byId("leaderboard");
  const list = new List<Rows["leaderboard"]>(parent, (row) => row.name, ({ name }) => {
    const number = h("span", "number");
    const element = h("li", "", avatar(name), h("span", "", name), number, h("span", "meter"));
    return {
      element,
      show(row, highlight) {
        showCount(number, row.closed, highlight);
        element.style.setProperty("--closed", String(row.closed));
      },
    };
  });
  watch("leaderboard", {}, (rows, highlight) => {
    parent.style.setProperty("--most", String(rows[0]?.closed ?? 1));
    list.show(rows, highlight);
  });
}

export function mountPause(): void {
  const toggle = byId("pause");
  let paused = false;
  watch("team", {}, ([team]) => {
    paused = Boolean(team?.paused);
    setText(toggle, paused ? "Resume team" : "Pause team");
  });
  toggle.addEventListener("click", () => pauseTeam(!paused));
}
