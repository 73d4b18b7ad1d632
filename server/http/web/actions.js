// What an operator can do to an experiment. Each change carries the etag of what was on the screen.
import {call} from "./api.js";
import {ask, choice, field} from "./dialog.js";
import {html, nothing} from "./lit-html.js";

export function createExperiment() {
  ask({
    title: "New experiment",
    verb: "Create",
    body: html`
      ${field("Name", "name", {required: true})}
      ${field("Arms, on separate lines or parted by commas. The first is the fallback", "arms", {required: true, lines: 4})}
      ${choice("Reward", "kind", [["CLICK", "A click"], ["REVENUE", "Revenue"], ["SCORE", "A score"]])}
      ${choice("It counts for", "window", [["600s", "10 minutes"], ["3600s", "An hour"], ["86400s", "A day"], ["604800s", "7 days"], ["2592000s", "30 days"]], "86400s")}
      ${field("Epsilon, from 0 to 1. Leave it empty for Thompson sampling", "epsilon", {number: true})}
      ${field("Holdout, in percent", "holdout", {number: true})}
      ${choice("Stop", "stopping", [["", "Only when an operator says so"], ["evidence", "When the clicks prove a winner"]])}
      ${choice("Begin", "state", [["RUNNING", "Running"], ["PAUSED", "Paused"]])}`,
    submit: async ({name, arms, kind, window, epsilon, holdout, stopping, state}) => {
      const created = await call("CreateExperiment", {experiment: {
        name: name.trim(),
        state,
        arms: arms.trim().split(arms.trim().includes("\n") ? "\n" : ",").map((line) => ({name: line.trim()})).filter((arm) => arm.name),
        reward: {kind, window},
        policy: epsilon ? {epsilonGreedy: {constant: {epsilon: Number(epsilon)}}} : undefined,
        holdout: holdout ? {share: Number(holdout) / 100} : undefined,
        stopping: stopping ? {evidence: {}} : undefined,
      }});
      location.hash = created.name;
    },
  });
}

/** @param {Experiment} experiment */
export const activeArms = ({arms}) => arms.filter(({state}) => state === "ACTIVE");

/** @param {Experiment} experiment */
const losesWinner = ({state}) => (state === "STOPPED" ? html`<p>It will no longer have a winner.</p>` : nothing);

/** @param {Experiment} experiment */
export function pauseExperiment(experiment) {
  const {name, etag} = experiment;
  ask({title: `Pause ${name}?`, verb: "Pause", submit: () => call("PauseExperiment", {name, etag}),
    body: html`<p>The fallback, ${activeArms(experiment)[0]?.name ?? "if there is one"}, is served until you resume.</p>${losesWinner(experiment)}`});
}

/** @param {Experiment} experiment */
export function resumeExperiment(experiment) {
  const isStopped = experiment.state === "STOPPED";
  const rule = choice("Its stopping rule, which may fire again at once", "rule", [["keep", "Keep it"], ["drop", "Drop it"]]);
  let current = experiment;
  ask({title: `Resume ${experiment.name}?`, verb: "Resume", danger: isStopped,
    body: html`<p>The policy decides again, from what it has learned.</p>${losesWinner(experiment)}${isStopped && experiment.stopping ? rule : nothing}`,
    submit: async (fields) => {
      if (fields.rule === "drop") current = await update(current, {stopping: undefined});
      await call("ResumeExperiment", {name: current.name, etag: current.etag});
    }});
}

/** @param {Shown} shown */
export function stopExperiment({experiment, report}) {
  const {name, etag} = experiment;
  ask({title: `Stop ${name}?`, verb: "Stop", danger: true, submit: ({winner}) => call("StopExperiment", {name, etag, winner}),
    body: html`<p><b>${report.verdict}</b></p><p>The winner is served from now on, and nothing more is learned.</p>
      ${choice("Winner", "winner", [["", "The leader, once the last rewards are in"], ...activeArms(experiment).map((arm) => [arm.name, arm.name])])}`});
}

/**
 * @param {Experiment} experiment
 * @param {Partial<Experiment>} fields These replace its own.
 */
export const update = ({name, etag}, fields) => call("UpdateExperiment", {experiment: {name, etag, ...fields}, updateMask: Object.keys(fields).join()});

/**
 * @param {Experiment} experiment
 * @param {Arm} [old] Left out, one is added.
 */
export function editArm(experiment, old) {
  ask({
    title: old ? `Edit ${old.name}` : `Add an arm to ${experiment.name}`,
    verb: old ? "Save" : "Add",
    body: html`${old ? nothing : field("Name", "name", {required: true})}
      ${field("Payload, which is returned with each decision", "payload", {lines: 3, value: old?.payload})}
      ${field("URL of a tracked click", "url", {value: old?.url})}${field("Group", "group", {value: old?.group})}
      ${field("Bid", "bid", {number: true, value: old?.bid, required: activeArms(experiment).some(({bid}) => bid !== undefined)})}`,
    submit: ({name, payload, url, group, bid}) => {
      // A form changes line ends, so a payload that was not touched is sent as it was.
      const isSame = old?.payload.replace(/\r\n?/g, "\n") === payload;
      const arm = {...(old ?? {name: name.trim(), state: "ACTIVE"}), payload: old && isSame ? old.payload : payload,
        url: url.trim(), group: group === old?.group ? group : group.trim(), bid: bid ? Number(bid) : undefined};
      return update(experiment, {arms: old ? experiment.arms.map((other) => (other === old ? arm : other)) : [...experiment.arms, arm]});
    },
  });
}

const ARM_CHANGES = {
  Pause: {state: "PAUSED", effect: "It is not served until you resume it."},
  Resume: {state: "ACTIVE", effect: "It is served again."},
  Retire: {state: "RETIRED", effect: "It is no longer served, and its place is freed. Its totals stay in the report."},
};

/**
 * @param {Experiment} experiment
 * @param {string} name
 * @param {keyof ARM_CHANGES} verb
 */
export function changeArm(experiment, name, verb) {
  const {state, effect} = ARM_CHANGES[verb];
  const [fallback, next] = activeArms(experiment);
  let caution = "";
  if (name === fallback?.name) caution = next ? `${next.name} becomes the fallback.` : "It is the last active arm, so requests will get none.";
  if (name === experiment.winner && state !== "ACTIVE" && next) caution += " It is the winner, so the best other arm is served.";
  ask({title: `${verb} ${name}?`, verb, danger: verb === "Retire" || caution !== "", body: html`<p>${effect} <b>${caution}</b></p>`,
    submit: () => update(experiment, {arms: experiment.arms.map((arm) => (arm.name === name ? {...arm, state} : arm))})});
}
