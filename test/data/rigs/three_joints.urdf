<robot name="chain">
  <link name="world"/>
  <link name="a"><visual><geometry><box size="0.2 0.2 0.2"/></geometry></visual></link>
  <link name="b"/>
  <link name="c"/>
  <joint name="slider" type="prismatic">
    <parent link="world"/><child link="a"/><axis xyz="1 0 0"/>
    <limit lower="-9" upper="9" effort="5" velocity="9"/>
  </joint>
  <joint name="idler" type="continuous"><parent link="a"/><child link="b"/></joint>
  <joint name="disc" type="continuous"><parent link="b"/><child link="c"/></joint>
</robot>
