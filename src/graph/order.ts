import type { Tensor } from "./tensor.js";

export function nodeInputs(tensor: Tensor): Tensor[] {
  return tensor.source.kind === "node" ? tensor.source.node.inputs : [];
}

/** All that `roots` depend on, each after its parents. Iterative, since deep models would overflow the stack. */
export function dependencyOrder(roots: Tensor[], parentsOf: (tensor: Tensor) => Tensor[]): Tensor[] {
  const ordered = new Set<Tensor>();
  const pending = roots.toReversed();
  while (pending.length > 0) {
    const tensor = pending[pending.length - 1];
    const waitingFor = parentsOf(tensor).filter((parent) => !ordered.has(parent));
    if (waitingFor.length > 0) {
      pending.push(...waitingFor.reverse());
    } else {
      ordered.add(tensor);
      pending.pop();
    }
  }
  return [...ordered];
}
