"""The same GPT and optimizers in PyTorch float32: the benchmark's peer, and the tests' independent reference.

Usage: python peer.py JOB_FOLDER. It then answers each line of standard input with a line of JSON:
  steps N   takes N steps, and gives the seconds and the loss of each
  finish    cuts a BMuon model to size, and gives the validation loss before and after
  save      writes the weights to peer.safetensors
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file

folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
torch.set_num_threads(job["threads"])
weights = {name: tensor.clone().requires_grad_() for name, tensor in load_file(folder / "start.safetensors").items()}
data = {name: tensor.long() for name, tensor in load_file(folder / "data.safetensors").items()}
blocks = [f"blocks.{layer}" for layer in range(job["layers"])]
ups, downs = [f"{block}.mlp.up" for block in blocks], [f"{block}.mlp.down" for block in blocks]


def loss_of(w, inputs, targets):
    def norm(x, name):
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.gain"], w[f"{name}.bias"])

    batch, length = inputs.shape
    x = F.embedding(inputs, w["tokens"]) + w["positions"][:length]
    for block in blocks:
        qkv = F.linear(norm(x, f"{block}.attention.norm"), w[f"{block}.attention.qkv"])
        q, k, v = (part.view(batch, length, job["heads"], -1).transpose(1, 2) for part in qkv.chunk(3, dim=-1))
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(x.shape)
        x = x + F.linear(mixed, w[f"{block}.attention.out"])
        hidden = F.gelu(F.linear(norm(x, f"{block}.mlp.norm"), w[f"{block}.mlp.up"]))
        x = x + F.linear(hidden, w[f"{block}.mlp.down"])
    return F.cross_entropy(F.linear(norm(x, "norm"), w["tokens"]).flatten(0, 1), targets.flatten())


def orthogonalise(stack):
    tall = stack.shape[1] > stack.shape[2]
    x = stack.mT if tall else stack
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp_min(1e-30)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


def share_out(scores, budget):
    """Water-filling by a sort: the k highest scores get 1, and the rest share in proportion to their squares."""
    demand = scores.flatten().double().clamp_min(1e-30).square()
    ranked = demand.sort(descending=True).values
    levels = (budget - torch.arange(len(ranked))) / ranked.flip(0).cumsum(0).flip(0)
    level = levels[(levels * ranked <= 1).nonzero()[0]] if budget < len(ranked) else torch.inf
    return (level * demand).clamp(1e-6, 1).float().view(scores.shape)


hidden_names = [name for name in weights if name.startswith("blocks") and weights[name].dim() == 2]
others = [weight for name, weight in weights.items() if name not in hidden_names]
adam_groups = [{"params": others, "weight_decay": 0}]
groups = defaultdict(list)
if job["optimizer"] == "adamw":
    adam_groups.append({"params": [weights[name] for name in hidden_names], "weight_decay": job["weightDecay"]})
else:
    for name in hidden_names:
        groups[name.rsplit(".", 1)[1]].append(weights[name])
adam = torch.optim.AdamW(adam_groups, betas=tuple(job["betas"]), eps=job["eps"], fused=True)
buffers = {kind: torch.zeros(len(group), *group[0].shape) for kind, group in groups.items()}
allocation = torch.ones(len(blocks), len(weights[ups[0]]))
step = 0


@torch.no_grad()
def muon_update():
    global allocation
    momenta = {}
    for kind, group in groups.items():
        gradients = torch.stack([weight.grad for weight in group])
        torch.add(gradients, buffers[kind], alpha=0.95, out=buffers[kind])
        momenta[kind] = gradients.add_(buffers[kind], alpha=0.95)

    def weighting(kind):
        return allocation.sqrt().unsqueeze(2 if kind == "up" else 1)

    budgeted = ("up", "down") if job["optimizer"] == "bmuon" else ()
    if budgeted and step % 5 == 0:
        up, down = (momenta[kind] * orthogonalise(momenta[kind] * weighting(kind)) for kind in budgeted)
        budget = allocation.numel() * (1 - (1 - job["keep"]) * min(1, step / job["annealSteps"]))
        allocation = share_out(up.sum(2) + down.sum(1), budget)

    rate = job["rates"][step]
    for kind, group in groups.items():
        if kind in budgeted:
            update = orthogonalise(momenta[kind].mul_(weighting(kind))).mul_(weighting(kind))
        else:
            update = orthogonalise(momenta[kind])
        rows, columns = group[0].shape
        torch._foreach_mul_(group, 1 - rate * job["mlpWeightDecay" if kind in budgeted else "weightDecay"])
        torch._foreach_add_(group, update.unbind(), alpha=-rate * max(1, rows / columns) ** 0.5)


def take_step():
    global step
    started = time.perf_counter()
    loss = loss_of(weights, data["inputs"][step], data["targets"][step])
    loss.backward()
    torch.nn.utils.clip_grad_norm_(weights.values(), job["clip"], foreach=True)
    for group in adam.param_groups:
        group["lr"] = job["adamRates"][step]
    adam.step()
    muon_update()
    for weight in weights.values():
        weight.grad = None
    step += 1
    return {"loss": loss.item(), "seconds": time.perf_counter() - started}


@torch.no_grad()
def validate(w):
    windows = [tokens for name, tokens in data.items() if name.startswith("validation")]
    total = 0
    for tokens in windows:
        inputs, targets = tokens[:-1].split(job["context"]), tokens[1:].split(job["context"])
        total += sum(loss_of(w, x[None], y[None]).item() * len(y) for x, y in zip(inputs, targets))
    return total / sum(len(tokens) - 1 for tokens in windows)


@torch.no_grad()
def cut():
    sizes = torch.stack([weights[up].square().sum(1) + weights[down].square().sum(0) for up, down in zip(ups, downs)])
    kept = sizes >= sizes.flatten().topk(int(job["keep"] * sizes.numel())).values[-1]
    smaller = dict(weights)
    for up, down, mask in zip(ups, downs, kept):
        smaller[up], smaller[down] = weights[up][mask], weights[down][:, mask]
    return smaller


print(json.dumps({"torch": torch.__version__, "blas": "MKL" if torch.backends.mkl.is_available() else "OpenBLAS"}), flush=True)
for line in sys.stdin:
    command, *arguments = line.split()
    if command == "steps":
        answer = [take_step() for _ in range(int(arguments[0]))]
    elif command == "finish":
        answer = {"uncut": validate(weights), "cut": validate(cut())}
    else:
        answer = save_file({name: weight.detach() for name, weight in weights.items()}, folder / "peer.safetensors")
    print(json.dumps(answer), flush=True)
