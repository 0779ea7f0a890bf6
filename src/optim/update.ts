// A whole optimizer step, as pure functions of symbolic tensors.
import { mapNamed, type Named } from "../arrays.js";
import { InputError } from "../errors.js";
import { atLeast, sumOfSquares } from "../graph/ops/norms.js";
import { scalar, type Tensor } from "../graph/tensor.js";
import { adamDirection, biasCorrected, nextMoments } from "./adamw.js";
import { channelScores, weightedPolar } from "./bmuon.js";
import { nesterov } from "./muon.js";
import type { BMuonSpec, OptimizerSpec } from "./options.js";
import { polar } from "./polar.js";
import type { Route } from "./routing.js";
import { rateAt, type Schedule } from "./schedule.js";

/** The numbers that change from step to step. They are graph inputs, so a schedule never recompiles. */
export type Rates<T> = Record<"muon" | "adam" | "adamEps" | "generalShrink" | "mlpShrink", T>;

export type StepInputs = {
  params: Named<Tensor>;
  gradients: Named<Tensor>;
  /** For each tensor, the slots that its owner keeps, named `slot/tensor`. */
  state: Named<Tensor>;
  /** μ for each MLP, by its number. Empty where every μ is 1, which is plain Muon. */
  allocation: Named<Tensor>;
  rates: Rates<Tensor>;
};

export const STATE_SLOTS: Record<Route["owner"], string[]> = { muon: ["momentum"], adamw: ["mean", "square"] };

export function ratesAt(spec: OptimizerSpec, step: number): Rates<number> {
  const checked = (schedule: number | Schedule): number => {
    const rate = rateAt(schedule, step);
    if (Number.isFinite(rate) && rate >= 0) return rate;
    throw new InputError(`The schedule gave ${rate} at step ${step}, but a rate must be a number of at least 0.`);
  };
  const lr = checked(spec.lr);
  const adamLr = spec.kind === "adamw" ? lr : checked(spec.auxiliaryLr ?? lr / 10);
  const [adam, adamEps] = biasCorrected(adamLr, spec.eps, spec.betas, step);
  const mlpDecay = spec.kind === "bmuon" ? spec.mlpWeightDecay : 0;
  return { muon: lr, adam, adamEps, generalShrink: 1 - lr * spec.weightDecay, mlpShrink: 1 - lr * mlpDecay };
}

export function update(
  spec: OptimizerSpec,
  routes: Named<Route>,
  inputs: StepInputs,
): { params: Named<Tensor>; state: Named<Tensor>; gradient: { norm: Tensor } } {
  const { gradients, norm } = clipped(inputs.gradients, spec.clip);
  const { rates, allocation } = inputs;
  const shrink = { none: 1, general: rates.generalShrink, mlp: rates.mlpShrink };
  const state: Named<Tensor> = {};

  const descent = (name: string): Tensor => {
    const { owner, scale, member } = routes[name];
    if (spec.kind === "adamw" || owner === "adamw") {
      const previous = { mean: inputs.state[`mean/${name}`], square: inputs.state[`square/${name}`] };
      const moments = nextMoments(gradients[name], previous, spec.betas);
      state[`mean/${name}`] = moments.mean;
      state[`square/${name}`] = moments.square;
      return adamDirection(moments, rates.adamEps).mul(rates.adam);
    }
    const { momentum, carried } = nesterov(gradients[name], inputs.state[`momentum/${name}`], spec.momentum);
    state[`momentum/${name}`] = carried;
    const direction =
      member && allocation[member.block]
        ? weightedPolar(momentum, allocation[member.block], member.axis, spec.polar)
        : polar(momentum, spec.polar);
    return direction.mul(rates.muon.mul(scale)).reshape(carried.shape);
  };

  const params = mapNamed(inputs.params, (weight, name) => weight.mul(shrink[routes[name].decay]).sub(descent(name)));
  return { params, state, gradient: { norm } };
}

/** The scores of each MLP's channels, from the momentum that this step will use and the old allocation. */
export function scores(
  spec: BMuonSpec,
  routes: Named<Route>,
  inputs: Omit<StepInputs, "params" | "rates">,
): Named<Tensor> {
  const { gradients } = clipped(inputs.gradients, spec.clip);
  const totals: Named<Tensor> = {};
  for (const [name, { owner, member }] of Object.entries(routes)) {
    if (owner !== "muon" || !member) continue;
    const { momentum } = nesterov(gradients[name], inputs.state[`momentum/${name}`], spec.momentum);
    const part = channelScores(momentum, inputs.allocation[member.block], member.axis, spec.polar);
    totals[member.block] = totals[member.block]?.add(part) ?? part;
  }
  return totals;
}

/** Scales all gradients together so that their norm is at most `limit`. */
function clipped(gradients: Named<Tensor>, limit?: number): { gradients: Named<Tensor>; norm: Tensor } {
  const squares = Object.values(gradients).map(sumOfSquares);
  const norm = squares.reduce((total, square) => total.add(square)).sqrt();
  const factor = limit === undefined ? 1 : scalar(limit).div(atLeast(norm, limit));
  return { gradients: mapNamed(gradients, (gradient) => gradient.mul(factor)), norm };
}
