import { ignoreRepeats } from "../shared/repeats.ts";
import { followConnection } from "../shared/status.ts";
import { client } from "./api.ts";
import { mountFeed } from "./comments.ts";
import { mountCompose } from "./compose.ts";
import { mountDetail } from "./detail.ts";
import { allOpen, mountFilters } from "./filters.ts";
import { mountIssues } from "./issues.ts";
import { mountLeaderboard, mountPause } from "./team.ts";

ignoreRepeats();
followConnection(client);
mountFilters(mountIssues(allOpen));
mountDetail();
mountFeed();
mountLeaderboard();
mountPause();
mountCompose();
