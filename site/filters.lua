local function is_blank(cell) return pandoc.utils.stringify(cell.contents) == "" end

-- A table's first columns may name a group of rows once, and be blank in its other rows. Such
-- names become a row of their own, which leaves the width of a phone or a page to the numbers.
local function with_group_rows(t)
  if #t.bodies ~= 1 or #t.head.rows ~= 1 then return t end
  local head, rows, depth = t.head.rows[1], t.bodies[1].body, 0
  local function blank_in_next_column(row) return is_blank(row.cells[depth + 1]) end
  while depth < #head.cells - 2 and #rows > 1 and not blank_in_next_column(rows[1])
    and 2 * #rows:filter(blank_in_next_column) >= #rows do
    depth = depth + 1
  end
  if depth == 0 then return t end

  local names, grouped = {}, pandoc.List()
  for _, row in ipairs(rows) do
    local starts_group = false
    for column = 1, depth do
      local cell = row.cells:remove(1)
      if not is_blank(cell) then
        names[column], starts_group = pandoc.utils.blocks_to_inlines(cell.contents), true
      end
    end
    if starts_group then
      local name = names[1]
      for column = 2, depth do name = name .. pandoc.Inlines(" · ") .. names[column] end
      local cell = pandoc.Cell(pandoc.Plain(pandoc.Strong(name)), "AlignLeft", 1, #row.cells)
      grouped:insert(pandoc.Row({ cell }))
    end
    grouped:insert(row)
  end
  for _ = 1, depth do
    head.cells:remove(1)
    t.colspecs:remove(1)
  end
  for _, column in ipairs(t.colspecs) do
    if column[2] then column[2] = 1 / #t.colspecs end -- the remaining columns share the width
  end
  t.bodies[1].body = grouped
  return t
end

local function unbroken(inline) return pandoc.Span(inline, { class = "text-nowrap" }) end

-- A browser would break a line after the dashes of `--json`, and in the middle of ResNet-18.
local function whole_option(code)
  if code.text:match("^%-") and #code.text <= 24 then return unbroken(code) end
end

local function whole_name(word)
  if word.text:match("^%u%w+%-[%d%u]+,?$") then return unbroken(word) end
end

local function scrolling(t)
  return pandoc.Div(with_group_rows(t):walk({ Str = whole_name }), { class = "table-scroll" })
end

-- Above a page's first section Quarto's search reads only paragraphs, and the answer is often there.
local function with_searched_opening(document)
  for place, block in ipairs(document.blocks) do
    if block.t == "Header" and block.level == 2 then break end
    if block.t == "BulletList" or block.t == "OrderedList" then block = pandoc.Div({ block }) end
    if block.t == "Div" and not block.classes:includes("downloads") then
      block.classes:insert("quarto-include-in-search-index")
      document.blocks[place] = block
    end
  end
  return document
end

if quarto.doc.is_format("html") then
  return { { Code = whole_option, Table = scrolling, Pandoc = with_searched_opening } }
end

-- Paper cannot fold, so the PDF leaves out what the site folds away. Worked examples stay.
local function without_details(blocks)
  local kept, folded = pandoc.Blocks({}), false
  for _, block in ipairs(blocks) do
    local html = block.t == "RawBlock" and block.text or ""
    folded = folded or html:find("<details") ~= nil
    if not folded then kept:insert(block) end
    folded = folded and html:find("</details>") == nil
  end
  return kept
end

local in_lesson = false

local function note_lesson(header)
  if header.level == 1 then in_lesson = pandoc.utils.stringify(header):find("Lesson %d") ~= nil end
end

local function without_folded_code(code)
  local shown = in_lesson or code.attributes["code-fold"] == "show"
  if code.classes:includes("cell-code") and not shown then return {} end
end

-- On paper a download leads nowhere, and nor does a link into a chapter that stopped early.
local function without_dead_links(document)
  local targets = {}
  local function note(element) targets["#" .. element.identifier] = true end
  document:walk({ Header = note, Div = note, Span = note })
  return document:walk({
    Div = function(div) return div.classes:includes("downloads") and {} or nil end,
    Link = function(link)
      local anchor = link.target:match("#.*")
      if anchor and not link.target:match("^http") and not targets[anchor] then return link.content end
    end,
  })
end

return {
  { Pandoc = without_dead_links },
  { Blocks = without_details, Table = with_group_rows },
  { traverse = "topdown", Header = note_lesson, CodeBlock = without_folded_code },
}
