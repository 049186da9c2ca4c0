---Porter's stemmer (1980) for English in lower case, with the departures that NLTK makes from it.

local IRREGULAR = { skies = "sky", dying = "die", lying = "lie", tying = "tie" }
for word in ("sky news howe proceed exceed succeed"):gmatch("%S+") do
  IRREGULAR[word] = word
end
for word in ("inning outing canning"):gmatch("%S+") do
  IRREGULAR[word], IRREGULAR[word .. "s"] = word, word
end

---A c or a v for each letter. A y is a vowel after a consonant.
---@param word string
---@return string
local function form_of(word)
  local last = "v"
  return (
    word:gsub(".", function(letter)
      last = (("aeiou"):find(letter, 1, true) or letter == "y" and last == "c") and "v" or "c"
      return last
    end)
  )
end

---Porter's m: how often a consonant follows a vowel.
---@param stem string
---@return integer
local function measure(stem)
  return select(2, form_of(stem):gsub("vc", ""))
end

---@param stem string
---@return boolean
local function ends_short(stem)
  local form = form_of(stem)
  return form == "vc" or form:find("cvc$") ~= nil and not stem:find("[wxy]$")
end

---Only the first rule whose suffix the word has is tried, and it needs a stem that measures enough.
---@param rules string As in "suffix>replacement".
---@param least integer
---@return fun(word: string): string
local function step(rules, least)
  return function(word)
    for suffix, replacement in rules:gmatch("(%a+)>(%a*)") do
      if word:sub(-#suffix) == suffix then
        local stem = word:sub(1, -#suffix - 1)
        local fits = measure(suffix == "logi" and stem .. "l" or stem) >= least
          and (suffix ~= "ion" or stem:find("[st]$"))
        return fits and stem .. replacement or word
      end
    end
    return word
  end
end

local drop_plural = step("sses>ss ies>i ss>ss s>", 0)
local shorten_double_suffix = step(
  [[ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous
  ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive
  biliti>ble fulli>ful logi>log]],
  1
)
local shorten_suffix = step("icate>ic ative> alize>al iciti>ic ical>ic ful> ness>", 1)
local drop_suffix = step(
  "al> ance> ence> er> ic> able> ible> ant> ement> ment> ent> ion> ou> ism> ate> iti> ous> ive> ize>",
  2
)

---@param word string
---@return string
local function drop_tense(word)
  local stem = word:match("^(.*)ed$") or word:match("^(.*)ing$")
  if word:find("ied$") then
    return word:sub(1, #word == 4 and -2 or -3)
  elseif word:find("eed$") then
    return measure(word:sub(1, -4)) > 0 and word:sub(1, -2) or word
  elseif not (stem and form_of(stem):find("v")) then
    return word
  elseif stem:find("at$") or stem:find("bl$") or stem:find("iz$") then
    return stem .. "e"
  elseif stem:find("(.)%1$") and form_of(stem):find("c$") then
    return stem:find("[lsz]$") and stem or stem:sub(1, -2)
  end
  return measure(stem) == 1 and ends_short(stem) and stem .. "e" or stem
end

---@param word string
---@return string
return function(word)
  if IRREGULAR[word] or #word <= 2 then
    return IRREGULAR[word] or word
  end
  word = drop_tense(word:find("^.ies$") and word:sub(1, -2) or drop_plural(word))
  if word:find("..y$") and form_of(word):find("c.$") then
    word = word:sub(1, -2) .. "i"
  end
  if word:find("alli$") then -- what is left may have a double suffix too
    word = shorten_double_suffix(word)
  end
  word = drop_suffix(shorten_suffix(shorten_double_suffix(word)))
  local stem = word:match("^(.*)e$")
  if stem and (measure(stem) > 1 or measure(stem) == 1 and not ends_short(stem)) then
    word = stem
  end
  return word:find("ll$") and measure(word:sub(1, -2)) > 1 and word:sub(1, -2) or word
end
