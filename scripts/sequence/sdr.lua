---The signal-to-distortion ratio of BSS Eval, in decibels, which forgives any short filter.
---
---Formula: `10 * log10(|t|^2 / |p - t|^2)`, where `t` is y_true filtered to fit y_pred best;
---averaged over signals.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  filter_length: how many taps the filter has, up to 4096.
---  load_diag: added to the diagonal of the system that gives the filter, for signals of a narrow band.
---  zero_mean: take each signal's mean away first.
---  permute: in shape (N, sources, time), pair the predicted sources with the true ones in the best way.
---Elsewhere:
---  torchmetrics SignalDistortionRatio
---Differences: A silent signal gives NaN. The filter is always solved for exactly.
local lumet = require("lumet")

local FEWEST_SAMPLES = 16 -- fewer are channels, and a filter would fit them to anything

local Sdr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { filter_length = 512, load_diag = 0, zero_mean = false, permute = false },
  better = "higher",
})

function Sdr:reset()
  lumet.losses.check_options(self.options, { filter_length = "count", load_diag = "not_negative" })
  lumet.expect(self.options.filter_length <= 4096, "the option filter_length may be 4096 at most")
  self.decibels = lumet.Mean()
end

---`b' inverse(R) b` for each column, where R is the symmetric Toeplitz matrix that starts with `r`.
---Schur's algorithm eliminates one unknown at a time, in n² steps where `solve` would take n³.
---@param r lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor
local function toeplitz_form(r, b)
  local forward, backward = r, r
  return lumet.arange(#r):scan(0, function(total)
    local pivot, first = forward:slice(0, 0, 1), b:slice(0, 0, 1)
    local share, reflection = first / pivot, backward:slice(0, 1, 2) / pivot
    b = b:slice(0, 1) - share * forward:slice(0, 1)
    forward, backward = forward:slice(0, 0, -1), backward:slice(0, 1)
    forward, backward = forward - reflection * backward, backward - reflection * forward
    return total + share * first
  end)
end

---@type lumet.WaveScore
local function sdr(y, p, options)
  local shape, padding = { y:shape() }, { { 0, options.filter_length - 1 } }
  local time = table.remove(shape)
  lumet.expect(
    time >= math.min(options.filter_length, FEWEST_SAMPLES),
    ("the last axis is time, but it has only %d samples; put time last"):format(time)
  )
  y, p = (y / y:norm(-1, true)):reshape(-1, time), (p / p:norm(-1, true)):reshape(-1, time)
  local loading, own, shared = options.load_diag * lumet.arange(options.filter_length):eq(0), {}, {}
  for i, truth in y:rows() do
    own[i + 1] = truth:pad(padding):correlate(truth) + loading
    shared[i + 1] = p[i]:pad(padding):correlate(truth)
  end
  local explained = toeplitz_form(lumet.stack(own, 1), lumet.stack(shared, 1))
  return (10 * (explained / (1 - explained):relu()):log10()):reshape(shape)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Sdr:update(y_true, y_pred, weight)
  self.decibels:add(lumet.signals.ratios(y_true, y_pred, self.options, sdr), weight)
end

---@return number
function Sdr:result()
  return lumet.regression.warn_of_nan(self.decibels:value(), "a signal is silent")
end

return Sdr
