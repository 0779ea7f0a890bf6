// Choosing among tuning candidates, and what trying fewer of them would have cost.
import { InputError } from "../errors.js";
import { auc, type Curve, horizonOf, lossAt } from "./curve.js";

export interface Candidate {
  id: string;
  /** Loss against data. Null for a run that failed. */
  curve: Curve | null;
}

export interface Ranked {
  id: string;
  /** Infinite for a run that failed or stopped short. */
  auc: number;
  finalLoss: number;
}

/** Best first: by AUC over `horizon` (default: the longest run's), then loss there, then id. */
export function rankCandidates(candidates: readonly Candidate[], horizon?: number): Ranked[] {
  if (new Set(candidates.map(({ id }) => id)).size < candidates.length)
    throw new InputError("Candidates need unique ids.");
  const end = horizon ?? candidates.reduce((most, { curve }) => Math.max(most, curve ? horizonOf([curve]) : 0), 0);
  const ranked = candidates
    .map(({ id, curve }) =>
      !curve || horizonOf([curve]) < end
        ? { id, auc: Infinity, finalLoss: Infinity }
        : { id, auc: auc(curve, end), finalLoss: lossAt(curve, end) },
    )
    .sort((a, b) => a.auc - b.auc || a.finalLoss - b.finalLoss || (a.id < b.id ? -1 : 1));
  if (!Number.isFinite(ranked[0]?.auc)) throw new InputError(`No candidate reached the horizon ${end}.`);
  return ranked;
}

/**
 * For each number of trials b from 1 to n: (best of the first b − best of all) / |best of all|, averaged exactly over
 * all orders. A failed candidate's AUC is Infinity, and so is the regret while every trial could be a failure.
 */
export function tuningRegret(aucs: readonly number[]): number[] {
  const sorted = aucs.toSorted((a, b) => a - b);
  const [best, count] = [sorted[0], sorted.length];
  if (aucs.some(Number.isNaN) || !Number.isFinite(best) || best === 0) {
    throw new InputError("Regret needs AUCs with no NaN, of which the best is finite and not 0.");
  }
  const failures = sorted.filter((value) => value === Infinity).length;
  return sorted.map((_, index) => {
    const trials = index + 1;
    if (trials <= failures) return Infinity;
    // C(n−1−i, b−1) / C(n, b), built from the last so that no binomial overflows.
    let [regret, weight] = [0, trials / count];
    for (let rank = 1; rank <= count - trials; rank++) {
      weight *= (count - rank - trials + 1) / (count - rank);
      regret += (weight * (sorted[rank] - best)) / Math.abs(best);
    }
    return regret;
  });
}
