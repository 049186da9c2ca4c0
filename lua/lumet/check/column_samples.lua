---Seeded text, lists and records, for a script that takes them and is checked with no data.
local core = require("lumet.core")
local data = require("lumet.check.data")
local is_column = require("lumet.runtime.kinds").is_column
local reading = require("lumet.columns.reading")
local suggest = require("lumet.runtime.suggest")

local ROWS = 23
local WORDS = { "the", "cat", "sat", "on", "a", "Mat.", "café", "12", "dogs,", "running" }
local TAGS = { "O", "B-PER", "I-PER", "O", "B-LOC" }

local column_samples = {}

---@alias lumet.Draw fun(): number From 0 to 1.

---Mostly the same numbers for every input, so that predictions resemble the truth.
---@param seed integer
---@param input integer
---@return lumet.Draw
local function drawer(seed, input)
  local shared, own, at =
    core.random(2048, seed):totable(), core.random(2048, 100 * seed + input):totable(), 0
  return function()
    at = at % #shared + 1
    return math.floor(100 * (own[at] < 0.2 and 5 * own[at] or shared[at])) / 100
  end
end

---@param count integer
---@param make fun(): any
---@return any[]
local function several(count, make)
  local made = {}
  for i = 1, count do
    made[i] = make()
  end
  return made
end

---@param choices any[]
---@return fun(draw: lumet.Draw): any
local function one_of(choices)
  return function(draw)
    return choices[math.floor(draw() * #choices) + 1]
  end
end

---@alias lumet.RowMaker fun(draw: lumet.Draw, row: integer): any

---A row's length is the same in every input, as elementwise scripts need.
---@param item fun(draw: lumet.Draw): any
---@param least integer
---@return lumet.RowMaker
local function list_of(item, least)
  return function(draw, row)
    return several(least + row * 7 % 5, function()
      return item(draw)
    end)
  end
end

---@type lumet.RowMaker
local function sentence(draw, row)
  return table.concat(list_of(one_of(WORDS), 4)(draw, row), " ")
end

---@param draw lumet.Draw
---@return number[]
local function box(draw)
  local side = 10 + 140 * draw()
  return { 4 * draw(), 4 * draw(), side, side + 8 * draw() }
end

---Records with a list for each field that the script's source spells.
---@param source string
---@param input string
---@return lumet.RowMaker
local function record_for(source, input)
  local fields = { boxes = true, labels = true, scores = true }
  for name in source:gmatch(input .. "%.([%a_][%w_]*)") do
    fields[name] = true
  end
  return function(draw, row)
    local record = {}
    for _, name in ipairs(suggest.names(fields)) do
      local item = name:find("box") and box
        or (name:find("label") or name:find("^is")) and one_of({ 0, 0, 1 })
        or name:find("area") and one_of({ 400, 4000, 40000 })
      record[name] = list_of(item or function()
        return draw() + row / 1e4
      end, 0)(draw, row)
    end
    return record
  end
end

---@type { [1]: string, [2]: lumet.RowMaker }[]
local LISTS = {
  { "lists of numbers", list_of(function(draw)
    return 8 * draw()
  end, 2) },
  { "lists of 0 and 1", list_of(one_of({ 0, 0, 1 }), 2) },
  { "lists of words", list_of(one_of(WORDS), 1) },
  { "lists of tags", list_of(one_of(TAGS), 1) },
  { "lists of boxes", list_of(box, 1) },
  { "long lists of 0 and 1", list_of(one_of({ 0, 0, 0, 1 }), 100) },
}

---@param kinds table<string, lumet.InputKind>
---@return boolean
function column_samples.are_wanted(kinds)
  for _, kind in pairs(kinds) do
    if is_column[kind] then
      return true
    end
  end
  return false
end

---@param instance lumet.Instance
---@param name string
---@param lists lumet.RowMaker
---@param draw lumet.Draw
---@return lumet.Column
local function column_for(instance, name, lists, draw)
  local kind, rows = instance.definition.kinds[name], {}
  local make = kind == "lists" and lists
    or kind == "records" and record_for(instance.origin.source or "", name)
    or sentence
  for row = 1, ROWS do
    rows[row] = make(draw, row)
  end
  for row = 1, kind == "references" and ROWS or 0, 3 do
    rows[row] = { rows[row], sentence(draw, row + 1) }
  end
  return reading.made(kind --[[@as lumet.ColumnKind]], rows)
end

---@param instance lumet.Instance
---@param extras table<string, lumet.ExtraMaker>[] Ways to make up the other extra inputs.
---@param tensors lumet.DataKind[] The same for y_true and y_pred.
---@return lumet.Sample[]
function column_samples.for_script(instance, extras, tensors)
  local kinds, list, names = instance.definition.kinds, {}, suggest.names(instance.definition.kinds)
  local has_lists, title = false, nil
  for _, name in ipairs(names) do
    has_lists, title =
      has_lists or kinds[name] == "lists", is_column[kinds[name]] and kinds[name] or title
  end
  local function add(lists, makers, plain)
    local function make(seed)
      local inputs, extra = {}, {}
      inputs.y_true, inputs.y_pred = plain[2](seed)
      for i, name in ipairs(suggest.names(makers)) do
        extra[name] = makers[name](inputs.y_pred, seed + 10 + i)
      end
      for i, name in ipairs(names) do
        local holder = inputs[name] and inputs or extra
        holder[name] = is_column[kinds[name]]
            and column_for(instance, name, lists[2], drawer(seed, i))
          or holder[name]
      end
      return data.of(inputs.y_true, inputs.y_pred, nil, next(extra) and extra)
    end
    list[#list + 1] = { kind = { has_lists and lists[1] or title, plain[2] }, make = make }
  end
  local takes_tensors = not (is_column[kinds.y_true or "text"] and is_column[kinds.y_pred])
  for k, plain in ipairs(tensors) do
    for _, makers in ipairs((takes_tensors or k == 1) and not plain.is_large and extras or {}) do
      for i = 1, has_lists and #LISTS or 1 do
        add(LISTS[i], makers, plain)
      end
    end
  end
  return list
end

return column_samples
