-- Random expressions, fused by lumet and worked out step by step by the references. All values are
-- small whole numbers or not finite, so the two must agree exactly.
local array = require("tests.lua.naive.array")
local calls = require("tests.lua.naive.calls")
local core = require("lumet.core")
local dtypes = require("tests.lua.naive.dtypes")
local lumet = require("lumet")
local naive = require("tests.lua.naive.init")
local samples = require("tests.lua.naive.samples")

local random, any_of = math.random, samples.any_of

local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do
    list[#list + 1] = word
  end
  return list
end

local UNARY = words("negative square abs sign relu isnan logical_not detach")
local BINARY = words("add subtract multiply mod maximum minimum eq lt ge logical_and logical_or")
local ALONG = words([[
  sum sum sum min max max any all argmin argmax cumsum cummax sort argsort topk diff flip flip
  reshape flatten transpose transpose moveaxis expand_dims squeeze slice slice take take_along_axis
  pick filter concat stack segment_sum matmul diagonal
]])

-- Whether they stretch to one shape, of a size that is not much more than theirs.
local function stretch_together(a, b)
  local count = 1
  for at, length in ipairs(a.shape) do
    if length ~= b.shape[at] and length ~= 1 and b.shape[at] ~= 1 then
      return false
    end
    count = count * math.max(length, b.shape[at] or 1)
  end
  return #a.shape == #b.shape and count <= 4 * (#a.data + #b.data)
end

local function new_leaf(shape)
  local x = samples.whole(shape, any_of(dtypes.names), -3, 3)
  if x.dtype:find("float") and #x.data > 0 and random(4) == 1 then
    x.data[random(#x.data)] = any_of({ 0 / 0, math.huge, -math.huge })
  end
  return x
end

-- An earlier value that can meet `x`, so that subexpressions are shared; or a new one.
local function partner(x, values)
  for _ = 1, 4 do
    local other = any_of(values)
    if other ~= x and stretch_together(x, other) then
      return other
    end
  end
  local shape = random(2) == 1 and x.shape or array.splice(x.shape, random(#x.shape), 1)
  return random(3) == 1 and random(-2, 3) or new_leaf(shape)
end

local function random_call(values)
  local x, kind = values[random(math.max(1, #values - 2), #values)], random(10)
  if kind == 1 then
    return any_of(UNARY), table.pack(x)
  elseif kind == 2 then
    return "astype", table.pack(x, any_of({ "bool", "float32", "float64", "bfloat16" }))
  elseif kind <= 6 then
    local other = partner(x, values)
    if kind == 3 then
      return "where", table.pack(x, other, random(2) == 1 and x or random(0, 1))
    end
    return any_of(BINARY), random(2) == 1 and table.pack(x, other) or table.pack(other, x)
  end
  local name = any_of(ALONG)
  return name, table.pack(calls[name](x, random(-#x.shape, #x.shape - 1)))
end

local function is_usable(x, most_elements)
  for _, value in ipairs(x.data) do
    if math.abs(value) > 2 ^ 20 and math.abs(value) < math.huge then
      return false
    end
  end
  return #x.shape > 0 and #x.shape < 6 and #x.data > 0 and #x.data <= most_elements
end

local function try_expression(seed, shapes, steps)
  math.randomseed(seed)
  local values, tensors, story = { new_leaf(any_of(shapes)) }, {}, { "seed " .. seed }
  local most_elements = 4 * #values[1].data
  local function tensor_of(x)
    tensors[x] = tensors[x] or samples.tensor(x)
    return tensors[x]
  end
  for _ = 1, steps do
    local name, arguments = random_call(values)
    local expected = arguments[1]
      and naive.operations[name](table.unpack(arguments, 1, arguments.n))
    if expected then
      story[#story + 1] = name .. naive.describe(arguments)
      local given = naive.realise(arguments, tensor_of)
      tensors[expected] = lumet[name](table.unpack(given, 1, given.n))
      local is_kept = is_usable(expected, most_elements)
      values[#values + 1] = is_kept and expected or nil
      if not is_kept or random(12) == 1 then
        naive.assert_agrees(expected, tensors[expected], {}, table.concat(story, "\n"))
      end
    end
  end
  for i = #values, 2, -1 do -- the deepest first, while the others are still unread
    naive.assert_agrees(
      values[i],
      tensors[values[i]],
      {},
      table.concat(story, "\n") .. "\nvalue " .. i
    )
  end
end

-- LUMET_FUZZ=100 tries a hundred times as many.
local EFFORT = tonumber(os.getenv("LUMET_FUZZ")) or 1

describe("a random expression", function()
  it("agrees with the references on small tensors", function()
    local shapes =
      { { 5, 7 }, { 515 }, { 3, 175 }, { 173, 3 }, { 9, 9, 9 }, { 4, 1, 27, 5 }, { 35, 33 } }
    for seed = 1, 250 * EFFORT do
      try_expression(seed, shapes, 14)
    end
  end)

  it("agrees with the references on rows too long for a tile", function()
    for seed = 1, 15 * EFFORT do
      try_expression(seed, { { 4100 }, { 2, 4099 }, { 2053, 3 }, { 2, 65, 65 } }, 10)
    end
  end)
end)

describe("a random expression, with a rewrite switched off,", function()
  after_each(core.switch_off)

  local names = core.switch_off()
  table.insert(names, "all")
  for i, name in ipairs(names) do
    it("agrees with the references and with it on: " .. name, function()
      for seed = 1000 * i, 1000 * i + 3 * EFFORT do
        local shapes = seed % 4 == 0 and { { 4100 }, { 33, 130 } } or { { 5, 7 }, { 3, 175 } }
        for _, off in ipairs({ "", name }) do
          core.switch_off(off)
          try_expression(seed, shapes, 10)
        end
      end
    end)
  end
end)

describe("a long chain", function()
  it("is right however deep it grows, and however often its links are read", function()
    local x = lumet.arange(600)
    local total = x
    for step = 1, 3000 do
      total = total + x
      if step % 500 < 20 then
        assert.are.equal((step + 1) * 599 * 300, total:sum())
      end
    end
  end)

  it("costs no more for sharing each link twice", function()
    local x = lumet.arange(600)
    for _ = 1, 400 do
      x = (x + x) / 2
    end
    assert.are.equal(599 * 300, x:sum())
  end)
end)
