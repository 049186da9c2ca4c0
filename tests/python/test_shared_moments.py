"""Moments of one series are summed once in a pass, whichever accumulators ask for them."""

import lumet
import numpy as np
import pytest
from pytest import approx

SOURCE = """local lumet = require("lumet")
return {
  reset = function(self)
    self.t, self.p, self.again, self.late = lumet.Moments(), lumet.Moments(), lumet.Moments(),
      lumet.Moments()
    self.tp, self.pt, self.twin = lumet.Comoments(), lumet.Comoments(), lumet.Comoments()
    self.batches = 0
  end,
  update = function(self, t, p)
    self.t:add(t)
    self.tp:add(t, p)
    self.p:add(p)
    self.again:add(t)
    self.pt:add(p, t)
    self.twin:add(t, p)
    if self.batches > 0 then self.late:add(t) end
    self.batches = self.batches + 1
  end,
  result = function(self)
    local found = {}
    for _, name in ipairs({ "t", "p", "again", "late" }) do
      local moments = self[name]:value()
      found[name .. "_mean"], found[name .. "_variance"] = moments.mean, moments.variance
    end
    for _, name in ipairs({ "tp", "pt", "twin" }) do
      local moments = self[name]:value()
      found[name .. "_mean"], found[name .. "_variance"] = moments.x_mean, moments.y_variance
      found[name .. "_covariance"] = moments.covariance
    end
    return found
  end,
}"""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [5, 3001, 100_003])
@pytest.mark.parametrize("same_start", [False, True])
def test_each_accumulator_gets_the_moments_of_its_own_series(dtype, rows, same_start):
    rng = np.random.default_rng(rows)
    t = rng.normal(5, 2, 3 * rows).astype(dtype)
    p = (t / 2 + rng.normal(-9, 1, 3 * rows)).astype(dtype)
    if same_start:  # then both series have one centre
        p[0] = t[0]
    metric = lumet.Metric(source=SOURCE)
    for batch in zip(np.split(t, 3), np.split(p, 3), strict=True):
        metric.update(*batch)

    t, p = t.astype(float), p.astype(float)
    expected = {}
    for name, x in {"t": t, "p": p, "again": t, "late": t[rows:]}.items():
        expected |= {f"{name}_mean": x.mean(), f"{name}_variance": x.var()}
    for name, (x, y) in {"tp": (t, p), "pt": (p, t), "twin": (t, p)}.items():
        expected |= {f"{name}_mean": x.mean(), f"{name}_variance": y.var()}
        expected[f"{name}_covariance"] = np.cov(x, y, bias=True)[0, 1]
    assert metric.result() == approx(expected, rel=1e-10)
