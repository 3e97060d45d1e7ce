<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-memsample">
    <comment>memsample session</comment>
    <icon name="memsample"/>
    <glob pattern="*.msample"/>
    <magic>
      <match type="string" offset="0" value="\x89MSAMPL\n"/>
    </magic>
  </mime-type>
</mime-info>
