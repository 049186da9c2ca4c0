---Text into tokens, each as the tool of its name does it.
local join = require("lumet.columns.lists").join
local layout = require("lumet.columns.layout")

---White space, as Python has it.
local SPACES = [[\t-\r\x1c-\x20\x85\p{Z}]]
local PUNCTUATION = [=[[!-/:-@\[-`{-~]]=]

---sacrebleu's ranges. Two that it means to lie beyond U+FFFF come out as U+2001 to U+2A6D.
local CHINESE = [=[[\x{2001}-\x{2a6d}\x{2e80}-\x{2fdf}\x{2ff0}-\x{303f}\x{3100}-\x{312f}\x{31a0}-\x{31ef}]=]
  .. [=[\x{3200}-\x{4db5}\x{4e00}-\x{9fbb}\x{f900}-\x{fa2d}\x{fa30}-\x{fa6a}\x{fa70}-\x{fad9}]=]
  .. [=[\x{fe10}-\x{fe1f}\x{fe30}-\x{fe4f}\x{ff00}-\x{ffef}]]=]

local SYMBOL = [=[[!-&(-+/:-@\[-`{-~]]=]

---@alias lumet.Tokenizer fun(text: lumet.Text): lumet.Lists

---@type table<string, lumet.Tokenizer>
local tokenizers = {}

---mteval-v13a sets symbols apart, and full stops and commas unless they are between digits. It takes
---those two in pairs, so every other one in a run of them can stay with a digit after it.
tokenizers["13a"] = function(text)
  text = text:strip()
  if text:matches("[<&\n]"):any() == 1 then
    -- stylua: ignore
    text = text:replace("<skipped>", "", "-\n", "", "&quot;", '"', "&amp;", "&", "&lt;", "<", "&gt;", ">")
  end
  -- stylua: ignore
  return text:replace(
    "(" .. SYMBOL .. ")|(?<![0-9])([.,])([.,]?)", " $1$2 $3",
    "[.,](?![0-9])|(?<=[0-9])-", " $0 "
  ):split()
end

---The same around Chinese characters, but a mark at either end of the text is left beside a digit.
function tokenizers.zh(text)
  -- stylua: ignore
  return text:strip():replace(
    CHINESE .. "|" .. SYMBOL, " $0 ",
    "(?<=[^0-9])([.,])([.,]?)", " $1 $2",
    "[.,](?=[^0-9])|(?<=[0-9])-", " $0 "
  ):split()
end

---mteval-v14's international rules, by Unicode's categories.
function tokenizers.intl(text)
  -- stylua: ignore
  return text:replace(
    ("(?<![%s])[%s]++\\z"):format(SPACES, SPACES), "",
    [[(\P{N})(\p{P})]], "$1 $2 ",
    [[(\p{P})(\P{N})]], " $1 $2",
    [[\p{S}]], " $0 "
  ):split()
end

function tokenizers.char(text)
  return join(text:split(), ""):code_points()
end

function tokenizers.none(text)
  return text:split()
end

---chrF++ takes one mark off a word: from its end, or else from its start.
function tokenizers.chrf(text)
  local word = "[^" .. SPACES .. "]"
  local last = ("(?<=%s)%s(?!%s)"):format(word, PUNCTUATION, word)
  local first = ("(?<!%s)%s(?=%s++(?<!%s))"):format(word, PUNCTUATION, word, PUNCTUATION)
  return text:replace(last .. "|" .. first, " $0 "):split()
end

---jiwer parts words at a space or at a run of white space, but not at a single tab or no-break space.
function tokenizers.jiwer(text)
  local word = "[^" .. SPACES .. "]++"
  if text:matches([=[[^ -~\x{a1}-\x{167f}\x{3001}-\x{10ffff}]]=]):any() == 0 then
    return text:split()
  end
  return text:find_all(("%s(?:[^ ]%s)*+"):format(word, word))
end

function tokenizers.rouge(text)
  return text:lower():find_all("[a-z0-9]++")
end

function tokenizers.squad(text)
  return text:lower():replace(PUNCTUATION, "", [[\b(?:a|an|the)\b]], " "):split()
end

for name, tokenize in pairs(tokenizers) do
  tokenizers[name] = function(text)
    return tokenize(layout.pack(text))
  end
end

return tokenizers
