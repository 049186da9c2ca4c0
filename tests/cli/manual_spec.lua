-- Runs the manual's examples, a page at a time, in a folder with the example data.
--   lua      A script, if its first line is "-- NAME.lua" or it returns something: it must load, and
--            if it is named, pass `lumet check`, unless the page shows that command itself.
--            Otherwise a program, which must print each "--> text".
--   sh       Commands that must succeed. A block with made-up files is marked "text".
--   console  Commands after "$ ", each with its output, in which a line of "..." stands for any
--            lines. Those after "> " or ". " are typed at the command's prompt.
--   c, cpp   A program that must print what its comment says.
-- Commands within a sentence are run too, if they name example data or need none.
local dir = require("pl.dir")
local path = require("pl.path")
local support = require("tests.cli.support")

local root = support.shell("pwd"):match("[^\n]*")
local build = support.shell("cd ${LUMET_BUILD:-build} && pwd"):match("[^\n]*")

local function shell(commands, status)
  local setting = "cd %s && export PATH=%s:$PATH LUA_CPATH='%s/lua/?.so' && set -e\n"
  local script =
    support.file("example.sh", setting:format(support.folder, build, build) .. commands)
  local pipe = io.popen(("sh %s 2>%s/errors"):format(script, support.folder))
  local output = pipe:read("a")
  local _, _, found = pipe:close()
  assert(
    found == (status or 0),
    commands .. "\n" .. output .. support.read(support.folder .. "/errors")
  )
  return output
end

local RUNNERS = {}

function RUNNERS.sh(block)
  shell(block)
end

function RUNNERS.console(block)
  for command, lines in (block .. "$ "):gmatch("([^\n$]+)(\n[^$]*)%$") do
    local typed = {}
    local shown = lines:gsub("\n[>.] ([^\n]*)", function(line)
      typed[#typed + 1] = line .. "\n"
      return ""
    end)
    if typed[1] then
      command = ("%s <%s 2>&1"):format(command, support.file("typed", table.concat(typed)))
    end
    local output = "\n" .. shell(command, shown:find("FAILED") and 1)
    local pattern = shown:gsub("%p", "%%%0"):gsub("\n%%%.%%%.%%%.\n", "\n.-")
    assert(output:find("^" .. pattern .. "$"), command .. output)
  end
end

function RUNNERS.lua(block, page)
  local name = block:match("^%-%- (%S+%.lua)\n")
  support.file(name or "example.lua", block)
  if name and not page:find("lumet check " .. name, 1, true) then
    shell("lumet check " .. name)
  elseif block:find("\nreturn ") then
    assert.are.equal(
      "true\n",
      shell(("echo 'lumet.new(%q) ~= nil' | lumet repl"):format(name or "example.lua"))
    )
  else
    local expected = {}
    for line in block:gmatch("%-%-> ([^\n]*\n)") do
      expected[#expected + 1] = line
    end
    assert.are.equal(table.concat(expected), shell("LD_PRELOAD=$LUMET_PRELOAD lua5.4 example.lua"))
  end
end

function RUNNERS.c(block, _, compiler)
  support.file("example.c", block)
  local command =
    "%s example.c -I%s/engine/include -L%s -Wl,-rpath,%s -llumet -Wl,--allow-shlib-undefined\nLD_PRELOAD=$LUMET_PRELOAD ./a.out"
  assert.are.equal(
    block:match("/%* (%S+) %*/") .. "\n",
    shell(command:format(compiler or "cc", root, build, build))
  )
end

function RUNNERS.cpp(block)
  RUNNERS.c(block, nil, "c++ -std=c++20")
end

describe("the manual", function()
  local pages = dir.getfiles("docs", "*.md")
  pages[#pages + 1] = "README.md"

  setup(function()
    shell(("cp %s/scripts/examples/*.lua %s/scripts/examples/data/* ."):format(root, root))
  end)

  it("shows the picture that the README's command draws", function()
    shell(support.read("README.md"):match("\n(lumet [^\n]* %-%-plot compare%.svg)\n"))
    assert.are.equal(
      support.read(support.folder .. "/compare.svg"),
      support.read("docs/compare.svg")
    )
  end)

  for _, page in ipairs(pages) do
    it("has working examples and links in " .. page, function()
      local text = support.read(page)
      for language, block in text:gmatch("\n```(%a+)\n(.-\n)```") do
        if RUNNERS[language] and not block:find("^scripts/dev") then
          RUNNERS[language](block, text)
        end
      end
      for command in text:gmatch("`(lumet %l+ [^`\n]+)`") do
        local data = command:match("%-%-data (%S+)")
        local needs_none = command:find("^lumet show %l") or command:find("^lumet new %l")
        if needs_none or data and path.exists(support.data .. data) then
          shell(command)
        end
      end
      for target, anchor in text:gmatch("%]%(([%w_./-]*)#?([%w_-]*)%)") do
        local linked = target == "" and text or support.read(page:match("^(.-)[^/]*$") .. target)
        local headings = linked:lower():gsub("[^%w\n#_ -]", ""):gsub(" ", "-")
        assert(
          anchor == "" or headings:find("#-" .. anchor .. "\n", 1, true),
          target .. "#" .. anchor
        )
      end
    end)
  end
end)
