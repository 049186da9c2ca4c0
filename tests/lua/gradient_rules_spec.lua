-- Every operation's gradient and second derivative, against finite differences. Operations are found
-- in the module, so a new one is tried with one operand or two, and fails here if that will not do.
local core = require("lumet.core")
local lumet = require("lumet")
local support = require("tests.lua.support")

local STEP = 1e-5

-- These give plain Lua values, or hold the gradient back on purpose.
local NOT_DIFFERENTIATED = "shape size ndim dtype item totable rows tostring detach"

local function ids(x, count)
  return (lumet.random({ x:shape() }, 4) * count):floor()
end

local function each_axis(name)
  return function(x)
    return x[name](x, 0), x[name](x, 1), x[name](x, -1)
  end
end

local function reduction(name)
  return function(x)
    return x[name](x), x[name](x, 1), x[name](x, { 0, 2 }, true), x[name](x, -1)
  end
end

-- Each takes two tensors of one shape with three axes, and gives results to differentiate.
local CALLS = {}
for name in ("sum mean min max prod var std norm logsumexp"):gmatch("%S+") do
  CALLS[name] = reduction(name)
end
for name in ("softmax log_softmax cumsum cumprod cummax logcumsumexp sort diff flip"):gmatch("%S+") do
  CALLS[name] = each_axis(name)
end

function CALLS.power(x, y)
  return x ^ y, x ^ 2, x ^ 3, x ^ 0.5, x ^ -1, x ^ 1.7, 2 ^ y
end
function CALLS.multiply(x, y) -- with stretching
  return x * y, x * y:slice(1, 0, 1), x:slice(0, 0, 1):slice(2, 1, 2) * y, x * y:sum()
end
function CALLS.where(x, y)
  return lumet.where(ids(x, 2), x, y), lumet.where(ids(x, 2), 3, y)
end
function CALLS.clip(x, y)
  return x:clip(0.4, y)
end
function CALLS.astype(x)
  return x:astype("float64"), (x * 9):astype("int64")
end
function CALLS.quantile(x)
  return x:quantile(0.3), x:quantile({ 0.5, 0.9 }, 1)
end
function CALLS.topk(x)
  return (x:topk(2)), (x:topk(1, 0))
end
function CALLS.reshape(x)
  return x:reshape(-1, 2), x:transpose():reshape(2, -1)
end
function CALLS.transpose(x)
  return x:transpose(), x:transpose(0, 2, 1)
end
function CALLS.moveaxis(x)
  return x:moveaxis(0, -1)
end
function CALLS.expand_dims(x)
  return x:expand_dims(1)
end
function CALLS.concat(x, y)
  return lumet.concat({ x, y, x }), lumet.concat({ x, lumet.ones({ x:shape() }), y }, 2)
end
function CALLS.stack(x, y)
  return lumet.stack({ x, y }, 1), lumet.stack({ x:sum(), 2, y:max() })
end
function CALLS.pad(x)
  return x:pad({ { 1, 0 }, { 0, 0 }, { 2, 1 } }, 0.5)
end
function CALLS.slice(x)
  return x:slice(0, 1), x:slice(2, 1, 3):flip(1):slice(1, 1), x[1][0]
end
function CALLS.take(x)
  return x:take({ 1, 1, -1 }, 2), x:take({ { 0, 1 }, { 1, 1 } }, 0), x:take(1, 1), x:take({ 3, 3 })
end
function CALLS.take_along_axis(x)
  return x:take_along_axis(ids(x, 2), 1), x:take_along_axis(ids(x:slice(0, 0, 1), 2), 2)
end
function CALLS.pick(x)
  return x:pick(ids(x:take(0, -1), 4))
end
function CALLS.filter(x)
  return x:filter(ids(x, 2)), x:filter(ids(x:take(0, -1), 2))
end
function CALLS.one_hot(x)
  return (x * 2):floor():one_hot(2)
end
function CALLS.searchsorted(x)
  return lumet.searchsorted({ 0.3, 0.6 }, x)
end
function CALLS.bincount(x)
  return ids(x, 3):bincount(x)
end
function CALLS.segment_sum(x)
  return x:segment_sum(ids(x:take(0, -1), 3))
end
for _, name in ipairs({ "segment_max", "segment_min", "segment_mean" }) do
  CALLS[name] = function(x)
    return lumet[name](x:flatten(), lumet.arange(x:size()) % 3)
  end
end
function CALLS.match_greedily(x)
  local left = lumet.arange(x:size()) % 5
  return x:flatten() * left:match_greedily(left % 3)
end
function CALLS.count_dominated(x, y)
  return lumet.count_dominated(x:flatten(), y:flatten())
end
function CALLS.matmul(x, y)
  return x:matmul(y:transpose(0, 2, 1)),
    x:matmul(y[0]:transpose()),
    x:matmul(y[0][0]),
    x[0][1]:matmul(y[1][0])
end
function CALLS.correlate(x, y)
  return x:correlate(y[0][0]:slice(0, 1)), x:correlate({ 1, -2 }, 1)
end
function CALLS.eigvalsh(x)
  return (x:slice(2, 0, 3) + lumet.eye(3):cumsum():expand_dims(0)):eigvalsh()
end
function CALLS.solve(x, y)
  local a = x:slice(2, 0, 3) + 3 * lumet.eye(3):flip():expand_dims(0) -- rows must be swapped
  return a:solve(y), a:solve(y[0]), a[0]:solve(y), a:solve(y[0]:take(0, 1))
end
function CALLS.cholesky(x)
  return (x:slice(2, 0, 3) + 2 * lumet.eye(3):expand_dims(0)):cholesky()
end
function CALLS.broadcast_to(x)
  return x:slice(1, 0, 1):broadcast_to(x:shape()), lumet.broadcast_to(x:mean(), 3)
end
function CALLS.interp(x, y)
  return x:interp(y[0][0] / 10 + { -1, 0.3, 0.5, 0.7 }, y[1][0])
end
function CALLS.cdist(x, y)
  return x:cdist(y), x:cdist(x), x:cdist(y, "cosine"), x:cdist(y, "manhattan"), x[0]:cdist(y[1], 3)
end
function CALLS.distance_transform(x)
  return x * (x * ids(x, 2)):distance_transform()
end
function CALLS.linear_assignment(x)
  return x:pick((select(2, x:linear_assignment())))
end
function CALLS.scan(x, y)
  return x:scan(y[0], function(state, row)
    return (state * row):tanh() + row, state
  end)
end
function CALLS.eigh(x)
  local values, vectors = (x:slice(2, 0, 3) + lumet.eye(3):cumsum():expand_dims(0)):eigh()
  return values, vectors ^ 2 -- a vector's sign is arbitrary
end

local function call_of(name)
  return CALLS[name]
    or function(x, y)
      local ok, result = pcall(lumet[name], x)
      return ok and result or lumet[name](x, y)
    end
end

-- A loss that is not linear in any result, so that second derivatives pass through each rule. With
-- `mixed`, every operand depends on all of y_pred, which brings cross terms onto the diagonal.
local function loss_of(call, rows, mixed)
  local size = rows * 24
  local mixing = mixed and lumet.eye(size) + (lumet.random({ size, size }, 2) - 0.5) * 0.01
  return lumet.new(lumet.loss(function(_, y_pred)
    local both = mixed and y_pred:flatten():matmul(mixing):reshape(y_pred:shape()) or y_pred
    local total = 0 * y_pred:sum()
    for i, result in ipairs({ call(both:take(0, 1), both:take(1, 1)) }) do
      local shares = lumet.random({ lumet.shape(result) }, i)
      total = total + lumet.sum(lumet.sin(0.5 * result) * shares)
    end
    return total
  end))
end

-- Far enough apart that no step changes their order.
local function point_of(rows)
  local places = lumet.random(rows * 24, 1):argsort():reshape(rows, 2, 3, 4)
  return 0.11 + 0.77 * places / (rows * 24)
end

local function assert_slope(actual, above, below, step, what)
  local slope = (above - below) / (2 * step)
  local slack = 1e-5 * (1 + math.abs(slope))
  assert(math.abs(actual - slope) < slack, ("%s is %.9g, not %.9g"):format(what, actual, slope))
end

local function check_each_element(loss, point)
  local found = loss:derive(nil, point, nil, nil, { hessian = true })
  local gradient, hessian = found.gradient:flatten(), found.hessian:flatten()
  for i = 0, point:size() - 1, 5 do
    local step = 1e-6 * lumet.arange(point:size()):eq(i):reshape(point:shape())
    local above, below = loss:derive(nil, point + step), loss:derive(nil, point - step)
    assert_slope(gradient[i], above.loss, below.loss, 1e-6, "the gradient at " .. i)
    local upper, lower = above.gradient:flatten(), below.gradient:flatten()
    assert_slope(hessian[i], upper[i], lower[i], 1e-6, "the Hessian at " .. i)
  end
end

local function check_one_direction(loss, point)
  local direction = (lumet.random({ point:shape() }, 3) - 0.5) * 0.01
  local above, below =
    loss:derive(nil, point + STEP * direction), loss:derive(nil, point - STEP * direction)
  local slope = (loss:derive(nil, point).gradient * direction):sum()
  assert_slope(slope, above.loss, below.loss, STEP, "the slope")
end

describe("the derivatives of", function()
  for _, name in ipairs(require("lumet.runtime.suggest").names(core.methods)) do
    if not (" " .. NOT_DIFFERENTIATED .. " "):find(" " .. name .. " ") then
      it(name .. " agree with finite differences", function()
        local warnings = support.warnings(function()
          check_each_element(loss_of(call_of(name), 2), point_of(2))
          check_each_element(loss_of(call_of(name), 2, true), point_of(2))
          check_one_direction(loss_of(call_of(name), 47), point_of(47)) -- too large to be eager
        end)
        assert.are.same({}, warnings)
      end)
    end
  end
end)
