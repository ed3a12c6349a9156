import { ignoreRepeats } from "../shared/repeats.ts";
import { forgetPost } from "./history.ts";

forgetPost();
ignoreRepeats();
