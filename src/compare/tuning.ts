// Folders of tuning trials: the best of each study stands for its strategy.
import { groupBy, mean } from "../arrays.js";
import { amount } from "../words.js";
import type { Measured } from "./axes.js";
import { type Curve, horizonOf } from "./curve.js";
import type { Run } from "./run.js";
import { type Ranked, rankCandidates, tuningRegret } from "./selection.js";

export interface Study {
  study: Run["seed"];
  /** The data that every trial that did not diverge reached, and the trial that stopped there. */
  horizon: number | null;
  horizonSetBy: string | null;
  selected: string | null;
  ranking: Ranked[];
  /** With 1, 2, … trials. */
  regret: number[];
}

export interface Tuning {
  studies: Study[];
  /** The mean over studies, for as many trials as each has. */
  regret: number[];
}

const studyNumber = ({ run }: Measured): string | undefined => /study[-_ ]?(\d+)/i.exec(run.name)?.[1];

/** AlgoPerf's layout, where pooling the trials as repeats would be wrong. */
export function looksLikeTrials(runs: Measured[]): boolean {
  const named = runs.every((each) => studyNumber(each) !== undefined && /trial/i.test(each.run.name));
  return named && new Set(runs.map(studyNumber)).size < runs.length;
}

export function selectTrials(
  trials: Measured[],
  unit: string,
  notes: string[],
): { tuning: Tuning; selected: Measured[] } {
  const selected: Measured[] = [];
  const groups = groupBy(trials, (trial) =>
    studyNumber(trial) === undefined ? trial.seed : Number(studyNumber(trial)),
  );
  const studies = [...groups].map(([study, members]): Study => {
    const curves = members.flatMap(({ data }): Curve[] => (data ? [data] : []));
    if (curves.length === 0) {
      selected.push({ ...members[0], seed: study });
      return {
        study,
        horizon: null,
        horizonSetBy: null,
        selected: null,
        ranking: [],
        regret: members.map(() => Infinity),
      };
    }
    const horizon = horizonOf(curves);
    const horizonSetBy = (members.find(({ data }) => data && horizonOf([data]) === horizon) as Measured).run.name;
    const ranking = rankCandidates(
      members.map(({ run, data }) => ({ id: run.name, curve: data })),
      horizon,
    );
    selected.push({ ...(members.find(({ run }) => run.name === ranking[0].id) as Measured), seed: study });
    notes.push(
      `${ranking[0].id} is the best of ${members.length} trials over ${amount(horizon)} ${unit}, where ${horizonSetBy} ends.`,
    );
    return {
      study,
      horizon,
      horizonSetBy,
      selected: ranking[0].id,
      ranking,
      regret: tuningRegret(ranking.map(({ auc }) => auc)),
    };
  });
  const length = studies.reduce((least, { regret }) => Math.min(least, regret.length), Infinity);
  const regret = Array.from({ length }, (_, index) => mean(studies.map((study) => study.regret[index])));
  return { tuning: { studies, regret }, selected };
}
