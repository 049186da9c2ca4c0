---Finds the classes in the names of score columns, such as dog and cat in p_dog and p_cat.
local core = require("lumet.core")

local TRUTHS = { ["false"] = 0, ["true"] = 1, no = 0, yes = 1 }
TRUTHS.negative, TRUTHS.positive, TRUTHS.neg, TRUTHS.pos = 0, 1, 0, 1

-- What may stand before a class in the name of its score. In model_a, the a is no class.
local SCORE_WORDS = { [""] = true }
for word in ("p pr prob proba probability score logit pred ypred conf confidence"):gmatch("%a+") do
  SCORE_WORDS[word] = true
end

local columns = {}

---What a column's name and a label have in common, however words are joined. A sign is kept.
---@param text string
---@return string
function columns.key(text)
  return (core.fold(text):gsub("_", ""):gsub("([^-])[-.]+%f[%a]", "%1"))
end

---How many bytes all the names share at one end.
---@param names string[]
---@param step 1|-1
---@return integer
local function shared_length(names, step)
  local length = #names[1] - 1
  for _, name in ipairs(names) do
    local same = 0
    while
      same < math.min(length, #name - 1)
      and name:byte(step * (same + 1)) == names[1]:byte(step * (same + 1))
    do
      same = same + 1
    end
    length = same
  end
  return length
end

---Each way to cut a shared start and end off the names, the most first. No number is cut in two.
---@param names string[]
---@return fun(): string[]?
local function cuts(names)
  local function splits_digits(name, after)
    return after > 0 and name:find("^%d%d", after) ~= nil
  end
  return coroutine.wrap(function()
    for start = shared_length(names, 1), 0, -1 do
      for ending = shared_length(names, -1), 0, -1 do
        local stems = {}
        for i, name in ipairs(names) do
          if
            start + ending >= #name
            or splits_digits(name, start)
            or splits_digits(name, #name - ending)
          then
            break
          end
          stems[i] = name:sub(start + 1, #name - ending)
        end
        if #stems == #names then
          coroutine.yield(stems)
        end
      end
    end
  end)
end

---@param stems string[]
---@return fun(label: string): integer? # The position of a label's column.
local function finder(stems)
  local exact, loose = {}, {}
  for i, stem in ipairs(stems) do
    local key = columns.key(stem)
    exact[stem], loose[key] = i, loose[key] == nil and i
  end
  return function(label)
    return exact[label] or loose[columns.key(label)] or nil
  end
end

---The cut that gives the most labels a column, if any gives one.
---@param names string[]
---@param labels string[]
---@return string[]? stems
---@return table<string, integer> positions By label.
function columns.match(names, labels)
  local best, best_positions, most = nil, {}, 0
  for stems in cuts(names) do
    local find, positions, taken, count = finder(stems), {}, {}, 0
    for _, label in ipairs(labels) do
      local position = find(label)
      if position and not taken[position] then
        positions[label], taken[position], count = position, true, count + 1
      end
    end
    if count > most then
      best, best_positions, most = stems, positions, count
    end
    if most == #labels then
      break
    end
  end
  return best, best_positions
end

---The whole numbers that the names hold, if each holds a different one.
---@param names string[]
---@return integer[]?
function columns.numbers(names)
  for stems in cuts(names) do
    local numbers, seen = {}, {}
    for i, stem in ipairs(stems) do
      local number = TRUTHS[stem:lower()] or tonumber(stem:match("^(%-?%d+)%.?0*$") or "")
      if not number or seen[number] then
        break
      end
      numbers[i], seen[number] = number, true
    end
    if #numbers == #names then
      return numbers
    end
  end
end

---The longest class that one column's name ends in, after a word such as p or prob.
---@param name string
---@param classes (string|false)[]
---@return string?
function columns.class_in(name, classes)
  local by_key = {}
  for _, class in ipairs(classes) do
    by_key[class and columns.key(class) or ""] = class
  end
  for start in ("_" .. name):gmatch("[_ (.-]()") do
    local class = by_key[columns.key((name:sub(start - 1):gsub("%)$", "")))]
    if class and SCORE_WORDS[name:sub(1, start - 2):lower():gsub("%A", "")] then
      return class
    end
  end
end

---Where each of y_true's columns is among y_pred's, if the names pair them all.
---@param true_names string[]
---@param pred_names string[]
---@return integer[]? positions From 0.
function columns.pair(true_names, pred_names)
  if #true_names ~= #pred_names then
    return nil
  end
  for stems in cuts(true_names) do
    local _, found = columns.match(pred_names, stems)
    local positions = {}
    for i, stem in ipairs(stems) do
      positions[#positions + 1] = #positions == i - 1 and found[stem] and found[stem] - 1 or nil
    end
    if #positions == #stems then
      return positions
    end
  end
end

return columns
