-- Drives the program through a real pseudo-terminal, which `script` provides.
local support = require("tests.cli.support")

local PATIENCE = 60 -- seconds, and only ever spent by a test that fails

local Terminal = {}
Terminal.__index = Terminal

-- Waits for each text to appear, after the last that was waited for. Gives what came before it.
function Terminal:expect(...)
  local start, deadline = self.seen, os.time() + PATIENCE
  for _, text in ipairs({ ... }) do
    while true do
      local screen = support.read(self.screen)
      local _, last = screen:find(text, self.seen + 1, true)
      if last then
        self.seen = last
        break
      end
      assert(os.time() < deadline, ("'%s' never came in: %s"):format(text, screen:sub(start + 1)))
      os.execute("sleep 0.02")
    end
  end
  return support.read(self.screen):sub(start + 1, self.seen)
end

-- Types some keys, then waits as `expect` does.
function Terminal:type(keys, ...)
  self.keyboard:write(keys):flush()
  return self:expect(...)
end

function Terminal:status()
  return select(3, self.keyboard:close())
end

return function(words, environment)
  local command = { "exec env -u NO_COLOR TERM=xterm HOME=" .. support.folder, environment or "" }
  command[3] = words.program or support.program
  for _, word in ipairs(words) do
    command[#command + 1] = support.quote(word)
  end
  local screen = support.file("screen", "")
  local line = ("SHELL=/bin/sh timeout %d script -qefc %s /dev/null >%s"):format(
    2 * PATIENCE,
    support.quote(table.concat(command, " ")),
    screen
  )
  return setmetatable({ screen = screen, seen = 0, keyboard = io.popen(line, "w") }, Terminal)
end
