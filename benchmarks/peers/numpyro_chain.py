"""One NumPyro chain of BEN-Cox: python numpyro_chain.py DESIGN.npz CHAIN OUTPUT.npz

The peer gets the best coordinates that need no custom kernel: everything non-centred, and the
penalties as a total precision and the lasso's share of it. Compilation is not timed.
"""

import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import MCMC, NUTS

WARMUP, DRAWS = 500, 1000


def natural(point: dict[str, Any]) -> tuple[Any, Any]:
    """The coefficients, and the log penalties."""
    log_lasso = point["total"] + jax.nn.log_sigmoid(point["share"])
    log_ridge = point["total"] + jax.nn.log_sigmoid(-point["share"])
    beta = point["raw"] / jnp.sqrt(jnp.exp(log_lasso - point["log_e"]) + jnp.exp(log_ridge))
    return beta, jnp.stack([(jnp.log(2) + log_lasso) / 2, log_ridge])


def chain(key: Any, x: Any, event: Any, closed: Any, share: float) -> tuple[Any, Any, Any]:
    def potential(point: dict[str, Any]) -> Any:
        beta, log_penalties = natural(point)
        eta = x @ beta
        eta -= jax.lax.stop_gradient(eta.max())
        density = event @ eta - closed @ jnp.log(jnp.cumsum(jnp.exp(eta)))
        density += jnp.sum(point["log_e"] - jnp.exp(point["log_e"]) - point["raw"] ** 2 / 2)
        return -density - jnp.sum(log_penalties - jax.nn.softplus(2 * (log_penalties - jnp.log(5))))

    genes = x.shape[1]
    start = {
        "raw": jax.random.normal(key, (genes,)),
        "log_e": jnp.zeros(genes),
        "total": jnp.log(4.0 * genes),
        "share": share,
    }
    sampler = MCMC(
        NUTS(potential_fn=potential), num_warmup=WARMUP, num_samples=DRAWS, progress_bar=False
    )
    sampler.warmup(key, init_params=start, collect_warmup=True, extra_fields=("num_steps",))
    steps = sampler.get_extra_fields()["num_steps"].sum()
    sampler.run(sampler.post_warmup_state.rng_key, extra_fields=("num_steps", "diverging"))
    fields = sampler.get_extra_fields()
    return (
        jnp.hstack(jax.vmap(natural)(sampler.get_samples())),
        steps + fields["num_steps"].sum(),
        fields["diverging"].sum(),
    )


def main(design_file: str, number: str, output: str) -> None:
    design = np.load(design_file)
    data = [jnp.asarray(design[name], jnp.float32) for name in ("X", "event", "events_closed")]
    arguments = jax.random.PRNGKey(int(number)), *data, 4.0 if int(number) % 2 else -4.0
    compiled = jax.jit(chain).lower(*arguments).compile()
    started = time.perf_counter()
    draws, gradients, divergences = jax.block_until_ready(compiled(*arguments))
    np.savez(
        output,
        draws=draws,
        gradients=gradients,
        divergences=divergences,
        seconds=time.perf_counter() - started,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
