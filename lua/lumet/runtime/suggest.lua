---Finds the name that a mistyped one was meant to be.
local suggest = {}

---Edits from one word to another; swapping two neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row = { [0] = i }
    rows[i] = row
    for j = 1, #b do
      row[j] = j
      if i > 0 then
        local change = a:byte(i) == b:byte(j) and 0 or 1
        row[j] = math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + change)
        if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
          row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
        end
      end
    end
  end
  return rows[#a][#b]
end

---The keys of a table that are strings, in order.
---@param set table
---@return string[]
function suggest.names(set)
  local names = {}
  for name in pairs(set) do
    if type(name) == "string" then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

---@param word string
---@param names string[]
---@param most_edits? integer By default, a third of the word.
---@return string?
function suggest.nearest(word, names, most_edits)
  local best, fewest = nil, (most_edits or math.ceil(#word / 3)) + 1
  for _, name in ipairs(names) do
    local edits = math.abs(#word - #name) < fewest and distance(word:lower(), name:lower())
    if edits and edits < fewest then
      best, fewest = name, edits
    end
  end
  return best
end

---The end of a message: the nearest name, or else all of them.
---@param word string
---@param names string[]
---@return string
function suggest.instead(word, names)
  local nearest = suggest.nearest(word, names)
  if nearest then
    return ("did you mean '%s'?"):format(nearest)
  end
  return #names == 0 and "there are none" or "the choices are " .. table.concat(names, ", ")
end

return suggest
