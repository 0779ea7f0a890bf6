import { mapNamed, type Named } from "../arrays.js";
import { dependencyOrder, nodeInputs } from "./order.js";
import { scalar, type Tensor } from "./tensor.js";

function parentsOf(tensor: Tensor): Tensor[] {
  return tensor.derivation?.inputs ?? nodeInputs(tensor);
}

/** Reverse-mode gradients of a scalar. A tensor used twice gets the sum; one not used gets zeros. */
export function gradients(loss: Tensor, variables: Named<Tensor>): Named<Tensor> {
  if (loss.shape.length > 0) throw new Error(`A loss must be a scalar, not [${loss.shape}]`);
  const varying = new Set(Object.values(variables));
  const path = dependencyOrder([loss], parentsOf).filter((tensor) => {
    const varies = parentsOf(tensor).some((parent) => varying.has(parent));
    if (varies) varying.add(tensor);
    return varies;
  });

  const found = new Map<Tensor, Tensor>([[loss, scalar(1)]]);
  for (const tensor of path.reverse()) {
    const { derivation, source } = tensor;
    if (!derivation) throw new Error(`${source.kind === "node" ? source.node.op : source.kind} has no gradient`);
    const shares = derivation.backward(found.get(tensor) as Tensor);
    derivation.inputs.forEach((input, index) => {
      found.set(input, found.get(input)?.add(shares[index]) ?? shares[index]);
    });
  }
  return mapNamed(variables, (variable) => found.get(variable) ?? scalar(0).expand(variable.shape));
}
