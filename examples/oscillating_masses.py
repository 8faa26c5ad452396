"""Six masses on springs, brought to rest by three weak actuators before and after a hard kick."""

import numpy as np
from scipy.linalg import expm

from fenchel.control import MPC
from pictures import picture

# The state is six positions and six velocities. Each actuator pulls two masses together.
PERIOD, STEPS, KICKED_AT, X_MAX, U_MAX = 0.5, 70, 35, 1.2, 0.5
rates = np.zeros((15, 15))
rates[:6, 6:12] = np.eye(6)
rates[6:12, :6] = np.eye(6, k=1) + np.eye(6, k=-1) - 2 * np.eye(6)
rates[[6, 8, 9], [12, 13, 14]], rates[[7, 10, 11], [12, 13, 14]] = 1, -1
A, B = np.hsplit(expm(PERIOD * rates)[:12], [12])

mpc = MPC(A, B, 1, 1, horizon=30, x_bounds=(-X_MAX, X_MAX), u_bounds=(-U_MAX, U_MAX))
x, states, plans = np.r_[0.9, -0.3, 0.9, 0.9, -0.6, 0.3, np.zeros(6)], [], []
for k in range(STEPS):
    if k == KICKED_AT:
        x[8] += 2.4  # too hard a kick for the bounds to hold
    plan = mpc.step(x)
    states.append(x)
    plans.append(plan)
    x = A @ x + B @ plan.u

softened = [k for k, plan in enumerate(plans) if plan.softened]
print(f"{sum(plan.success for plan in plans)} of {STEPS} steps met every bound")
print(f"the state bounds softened in steps {softened}")

times = PERIOD * np.arange(STEPS)
with picture(2) as (left, right):
    left.plot(times, np.array(states)[:, :6], linewidth=1)
    left.set(title="Positions", xlabel="time")
    right.step(times, [plan.u for plan in plans], where="post", linewidth=1)
    right.set(title="Forces", xlabel="time")
    for axes, bound in ((left, X_MAX), (right, U_MAX)):
        axes.hlines([-bound, bound], 0, times[-1], "0.3", "--", linewidth=0.8, label="bounds")
        shade = PERIOD * softened[0], PERIOD * (softened[-1] + 1)
        axes.axvspan(*shade, color="0.9", label="softened steps")
    left.legend(loc="lower left", ncols=2)
