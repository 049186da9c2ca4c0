-- A slow, plain reference for every tensor operation, and the comparison of lumet with it.
local lumet = require("lumet")
local samples = require("tests.lua.naive.samples")

local naive = { operations = {} }

for _, part in ipairs({ "elementwise", "along", "moves" }) do
  for name, operation in pairs(require("tests.lua.naive." .. part)) do
    naive.operations[name] = operation
  end
end

function naive.describe(value)
  if type(value) ~= "table" then
    return tostring(value)
  elseif value.dtype then
    return ("%s(%s)"):format(value.dtype, table.concat(value.shape, ", "))
  end
  local items = {}
  for i = 1, value.n or #value do
    items[i] = naive.describe(value[i])
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

local function flatten(nested, into)
  if type(nested[1]) == "number" then
    return table.move(nested, 1, #nested, #into + 1, into)
  end
  for _, item in ipairs(nested) do
    flatten(item, into)
  end
  return into
end

-- `accuracy` has `relative` and `absolute` errors; with `signed`, 0 differs from -0.
function naive.assert_agrees(expected, actual, accuracy, what)
  local is_number = type(actual) == "number"
  local dtype = is_number and expected.dtype or actual:dtype()
  local kind = naive.describe({ dtype = dtype, shape = { lumet.shape(actual) } })
  if kind ~= naive.describe(expected) then
    error(("%s is %s, not %s"):format(what, kind, naive.describe(expected)), 0)
  end
  local values = flatten({ lumet.totable(actual) }, {})
  local relative, absolute = accuracy.relative or 0, accuracy.absolute or 0
  for i, wanted in ipairs(expected.data) do
    local got, agrees = values[i]
    if got == wanted then
      agrees = got ~= 0 or not accuracy.signed or 1 / got == 1 / wanted
    else
      local miss = math.abs(got * 1.0 - wanted)
      agrees = got ~= got and wanted ~= wanted
        or miss < math.huge and miss < relative * math.abs(wanted * 1.0) + absolute
    end
    if not agrees then
      error(("%s has %.17g at position %d, not %.17g"):format(what, got, i - 1, wanted), 0)
    end
  end
end

-- Arrays become tensors, in lists too.
function naive.realise(value, make)
  if type(value) ~= "table" then
    return value
  elseif value.dtype then
    return make(value)
  end
  local copy = { n = value.n }
  for i = 1, value.n or #value do
    copy[i] = naive.realise(value[i], make)
  end
  return copy
end

-- Runs one operation both ways. `accuracy` is a table, or gives one for the result and arguments.
function naive.check(name, accuracy, ...)
  local arguments = table.pack(...)
  local what = name .. naive.describe(arguments)
  local tensors = naive.realise(arguments, samples.tensor)
  local actual = { lumet[name](table.unpack(tensors, 1, tensors.n)) }
  for i, expected in ipairs({ naive.operations[name](...) }) do
    local allowed = type(accuracy) == "function" and accuracy(expected, ...) or accuracy
    naive.assert_agrees(expected, actual[i], allowed, what)
  end
end

return naive
