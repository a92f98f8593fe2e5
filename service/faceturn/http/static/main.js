// After every change: ask for what the state needs, then show what there is.

import { followDownload } from "./download.js";
import { choose, example, followPhotos } from "./photos.js";
import { currentRequest, isReading } from "./request.js";
import { followResult, shown } from "./result.js";
import { followService, recallKey } from "./service.js";
import { change, onChange } from "./state.js";
import { showAccess } from "./views/access.js";
import { showActions } from "./views/actions.js";
import { showCommand } from "./views/command.js";
import { showControls } from "./views/controls.js";
import "./views/drag.js";
import "./views/receive.js";
import { showSlots } from "./views/slots.js";
import { showStage } from "./views/stage.js";

onChange(() => {
  followService();
  followPhotos();
  const [request, isWaiting] = [currentRequest(), isReading()];
  followResult(request, isWaiting);
  followDownload(request, isWaiting);

  const { problem, isPending } = shown();
  const view = { request, isBusy: isWaiting || isPending, problem: problem?.isTransient ? null : problem };
  for (const show of [showAccess, showSlots, showControls, showStage, showActions, showCommand]) show(view);
});

recallKey();
choose("source", example("astronaut.jpg"));
choose("clip", example("nodding.webp"));
change({ opening: { yaw: -15 } });
