-- The Hessian of losses whose rows interact only within groups.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close = support.assert_close
local SETTINGS = { hessian = true, sum = true }
local WIDEST = 9

local function members_of(query)
  local groups, by_id = {}, {}
  for row, id in ipairs(query:totable()) do
    if not by_id[id] then
      by_id[id] = {}
      groups[#groups + 1] = by_id[id]
    end
    table.insert(by_id[id], row - 1)
  end
  return groups
end

-- What each row loses against those of its list that it should beat. Lists lie along the last axis.
local function against(labels, scores, counts)
  local beats = labels:expand_dims(-1):gt(labels:expand_dims(-2))
  local costs = (scores:expand_dims(-2) - scores:expand_dims(-1)):softplus()
  return ((counts and beats:logical_and(counts) or beats) * costs):sum(-1)
end

-- RankNet, in the ways that people write it.
local ways = {}

function ways.loop(y_true, y_pred, query)
  local total = 0
  for _, rows in ipairs(members_of(query)) do
    total = total + against(y_true:take(rows), y_pred:take(rows)):sum()
  end
  return total / #y_pred
end

function ways.slices(y_true, y_pred, query)
  local order, parts, start = query:argsort(), {}, 0
  local labels, scores = y_true:take(order), y_pred:take(order)
  for i, stop in ipairs(query:sort():searchsorted(query:unique(), "right"):totable()) do
    parts[i], start = against(labels:slice(0, start, stop), scores:slice(0, start, stop)), stop
  end
  return lumet.concat(parts):take(order:argsort())
end

function ways.pairs(y_true, y_pred, query)
  local labels, better, worse = y_true:totable(), {}, {}
  for _, rows in ipairs(members_of(query)) do
    for _, i in ipairs(rows) do
      for _, j in ipairs(rows) do
        if labels[i + 1] > labels[j + 1] then
          better[#better + 1], worse[#worse + 1] = i, j
        end
      end
    end
  end
  return (y_pred:take(worse) - y_pred:take(better)):softplus():segment_sum(better, #y_pred)
end

function ways.padding(y_true, y_pred, query)
  local groups = members_of(query)
  for _, rows in ipairs(groups) do
    for i = #rows + 1, WIDEST do
      rows[i] = -1
    end
  end
  local real = lumet.tensor(groups):ge(0)
  local rows = lumet.maximum(groups, 0)
  local costs = against(y_true:take(rows), y_pred:take(rows), real:expand_dims(1))
  return lumet.where(real, costs, 0):segment_sum(rows, #y_pred)
end

function ways.shifts(y_true, y_pred, query)
  local order, total = query:argsort(), 0
  local labels, scores, ids = y_true:take(order), y_pred:take(order), query:take(order)
  for gap = 1, WIDEST - 1 do
    local function step(x)
      return x:slice(0, gap) - x:slice(0, 0, -gap)
    end
    local signs = step(labels):sign() * step(ids):eq(0)
    total = total + lumet.where(signs, (-signs * step(scores)):softplus(), 0):sum()
  end
  return total / #y_pred
end

local function loss_of(way)
  return lumet.new(lumet.loss(function(y_true, y_pred, _, extra)
    return way(y_true, y_pred, extra.query)
  end))
end

-- Shuffled groups of 1 to WIDEST rows.
local function batch_of(rows)
  local ids, id = {}, 0
  while #ids < rows do
    id = id + 1
    for _ = 1, math.min(id % WIDEST + 1, rows - #ids) do
      ids[#ids + 1] = 7 * id
    end
  end
  local query = lumet.take(ids, lumet.random(rows, 1):argsort())
  return (3 * lumet.random(rows, 2)):floor(), 4 * lumet.random(rows, 3), query
end

local function by_arithmetic(y_true, y_pred, query)
  local labels, scores, bends = y_true:totable(), y_pred:totable(), {}
  for _, rows in ipairs(members_of(query)) do
    for _, i in ipairs(rows) do
      bends[i + 1] = 0
      for _, j in ipairs(rows) do
        local chance = 1 / (1 + math.exp(scores[i + 1] - scores[j + 1]))
        bends[i + 1] = bends[i + 1]
          + (labels[i + 1] ~= labels[j + 1] and chance * (1 - chance) or 0)
      end
    end
  end
  return bends
end

local function assert_ranknet(way, rows)
  local y_true, y_pred, query = batch_of(rows)
  local found = loss_of(way):derive(y_true, y_pred, nil, { query = query }, SETTINGS)
  assert_close(by_arithmetic(y_true, y_pred, query), found.hessian)
end

describe("the Hessian of a pairwise loss", function()
  for name, way in pairs(ways) do
    it("is exact for more rows than could be moved in turn, written with " .. name, function()
      assert_ranknet(way, 30000)
    end)
  end

  it("is exact when written with a mask of all pairs", function()
    assert_ranknet(function(y_true, y_pred, query)
      return against(y_true, y_pred, query:expand_dims(1):eq(query:expand_dims(0)))
    end, 2000)
  end)
end)

describe("the Hessian, whatever ties the rows,", function()
  local ROWS = 48
  local ids = (lumet.random(ROWS, 4) * 10):floor()
  local same = ids:expand_dims(1):eq(ids:expand_dims(0))
  local shuffle = lumet.random(ROWS, 5):argsort()
  local function lists(x)
    return x:take(shuffle):reshape(4, 3, 4)
  end
  for name, tie in pairs({
    segment_sum = function(x)
      return x:exp():segment_sum(ids):take(ids):log()
    end,
    ["matmul on the right"] = function(x)
      return same:matmul(x)
    end,
    ["matmul on the left"] = function(x)
      return x:matmul(same)
    end,
    ["matmul of stacks"] = function(x)
      return lists(x):matmul(lists(x):transpose(0, 2, 1))
    end,
    sums = function(x)
      return lists(x):sum(1) * lists(x):max(1) + lists(x):prod(1)
    end,
    scans = function(x)
      return lists(x):cumsum(0) + lists(x):flip(1):logcumsumexp(0)
    end,
    sort = function(x)
      return lists(x):sort(1) * lists(x)
    end,
    correlate = function(x)
      return lists(x):correlate({ 1, -2 }, 1)
    end,
    taps = function(x)
      return lumet.arange(12):correlate(x:slice(0, 5, 9)) / 20 + x:slice(0, -9)
    end,
    eigh = function(x)
      return (x:take(shuffle):reshape(12, 2, 2):eigh())
    end,
    neighbours = function(x)
      return x:diff()
    end,
    ["positions from the end"] = function(x)
      return x * x:take(-1 - shuffle)
    end,
    ["a factor that is 0 just here"] = function(x)
      return (x - x:detach()) * x:flip() + x
    end,
  }) do
    it("is that of moving each in turn: " .. name, function()
      local point = lumet.random(ROWS, 6) + 0.5
      local function total(x)
        return tie(x):sin():sum()
      end
      local found = lumet
        .new(lumet.loss(function(_, x)
          return total(x)
        end))
        :derive(nil, point, nil, nil, { hessian = true })
      local alone = lumet.new(lumet.loss(function(place, x)
        return total(lumet.where(place, x:sum(), point))
      end))
      for row = 0, ROWS - 1 do
        local place = lumet.eye(ROWS)[row]
        local expected = alone:derive(place, place * point, nil, nil, { hessian = true }).hessian
        assert_close(expected[row], found.hessian[row], 1e-9)
      end
    end)
  end
end)
