<View style="display:flex; gap:16px; align-items:flex-start">
  <Style>
    .lsf-outliner-item__title, .lsf-labels-list { color: var(--color-neutral-content) !important; }
    .lsf-outliner-item__index { color: transparent !important; }
  </Style>
  <View style="flex:1; min-width:0">
    <Header value="$landloop_note" size="5" style="color:#c2410c; margin:0" />
    <Image name="image" value="$image" zoom="true" zoomControl="true" brightnessControl="true" contrastControl="true" rotateControl="false" />
  </View>
  <View style="width:190px; flex:none">
    <Choices name="verdict" toName="image" choice="single">
      <Choice value="reject" hotkey="1" />
      <Choice value="unusable" hotkey="2" />
    </Choices>
    <Choices name="occluded" toName="image" perRegion="true" choice="multiple">
      <Choice value="occluded" hotkey="o" />
    </Choices>
    <View style="max-height:55vh; overflow-y:auto">
      <KeyPointLabels name="kp" toName="image" strokeWidth="1" opacity="0.9">
        <Label value="right_pupil" model_index="0" background="#80ff26" maxUsages="1" />
        <Label value="left_pupil" model_index="1" background="#80ff26" maxUsages="1" />
        <Label value="right_iris_1" model_index="2" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_2" model_index="3" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_3" model_index="4" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_4" model_index="5" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_5" model_index="6" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_6" model_index="7" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_7" model_index="8" background="#38ff26" maxUsages="1" />
        <Label value="right_iris_8" model_index="9" background="#38ff26" maxUsages="1" />
        <Label value="left_iris_1" model_index="10" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_8" model_index="11" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_7" model_index="12" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_6" model_index="13" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_5" model_index="14" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_4" model_index="15" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_3" model_index="16" background="#5426ff" maxUsages="1" />
        <Label value="left_iris_2" model_index="17" background="#5426ff" maxUsages="1" />
        <Label value="right_eye_outer" model_index="18" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_top_1" model_index="19" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_top_2" model_index="20" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_top_3" model_index="21" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_inner" model_index="22" background="#ff9326" maxUsages="1" />
        <Label value="left_eye_inner" model_index="23" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_top_3" model_index="24" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_top_2" model_index="25" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_top_1" model_index="26" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_outer" model_index="27" background="#26ffd3" maxUsages="1" />
        <Label value="right_eye_bottom_1" model_index="28" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_bottom_2" model_index="29" background="#ff9326" maxUsages="1" />
        <Label value="right_eye_bottom_3" model_index="30" background="#ff9326" maxUsages="1" />
        <Label value="left_eye_bottom_3" model_index="31" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_bottom_2" model_index="32" background="#26ffd3" maxUsages="1" />
        <Label value="left_eye_bottom_1" model_index="33" background="#26ffd3" maxUsages="1" />
        <Label value="right_eye_crease_1" model_index="34" background="#ff26ec" maxUsages="1" />
        <Label value="right_eye_crease_2" model_index="35" background="#ff26ec" maxUsages="1" />
        <Label value="right_eye_crease_3" model_index="36" background="#ff26ec" maxUsages="1" />
        <Label value="right_eye_crease_4" model_index="37" background="#ff26ec" maxUsages="1" />
        <Label value="right_eye_crease_5" model_index="38" background="#ff26ec" maxUsages="1" />
        <Label value="left_eye_crease_5" model_index="39" background="#adff26" maxUsages="1" />
        <Label value="left_eye_crease_4" model_index="40" background="#adff26" maxUsages="1" />
        <Label value="left_eye_crease_3" model_index="41" background="#adff26" maxUsages="1" />
        <Label value="left_eye_crease_2" model_index="42" background="#adff26" maxUsages="1" />
        <Label value="left_eye_crease_1" model_index="43" background="#adff26" maxUsages="1" />
        <Label value="right_under_eye_1" model_index="44" background="#266dff" maxUsages="1" />
        <Label value="right_under_eye_2" model_index="45" background="#266dff" maxUsages="1" />
        <Label value="right_under_eye_3" model_index="46" background="#266dff" maxUsages="1" />
        <Label value="left_under_eye_3" model_index="47" background="#ff262e" maxUsages="1" />
        <Label value="left_under_eye_2" model_index="48" background="#ff262e" maxUsages="1" />
        <Label value="left_under_eye_1" model_index="49" background="#ff262e" maxUsages="1" />
        <Label value="right_nose_side_1" model_index="50" background="#26ff5e" maxUsages="1" />
        <Label value="right_nose_side_2" model_index="51" background="#26ff5e" maxUsages="1" />
        <Label value="right_nose_side_3" model_index="52" background="#26ff5e" maxUsages="1" />
        <Label value="right_nose_side_4" model_index="53" background="#26ff5e" maxUsages="1" />
        <Label value="right_nose_side_5" model_index="54" background="#26ff5e" maxUsages="1" />
        <Label value="nose_base" model_index="55" background="#ffdc26" maxUsages="1" />
        <Label value="left_nose_side_1" model_index="56" background="#9d26ff" maxUsages="1" />
        <Label value="left_nose_side_2" model_index="57" background="#9d26ff" maxUsages="1" />
        <Label value="left_nose_side_3" model_index="58" background="#9d26ff" maxUsages="1" />
        <Label value="left_nose_side_4" model_index="59" background="#9d26ff" maxUsages="1" />
        <Label value="left_nose_side_5" model_index="60" background="#9d26ff" maxUsages="1" />
        <Label value="right_nose_wing_1" model_index="61" background="#ffdc26" maxUsages="1" />
        <Label value="right_nose_wing_2" model_index="62" background="#ffdc26" maxUsages="1" />
        <Label value="right_nose_wing_3" model_index="63" background="#ffdc26" maxUsages="1" />
        <Label value="right_nose_wing_4" model_index="64" background="#ffdc26" maxUsages="1" />
        <Label value="right_nostril_1" model_index="65" background="#ffdc26" maxUsages="1" />
        <Label value="left_nose_wing_1" model_index="66" background="#ffdc26" maxUsages="1" />
        <Label value="left_nose_wing_2" model_index="67" background="#ffdc26" maxUsages="1" />
        <Label value="left_nose_wing_3" model_index="68" background="#ffdc26" maxUsages="1" />
        <Label value="left_nose_wing_4" model_index="69" background="#ffdc26" maxUsages="1" />
        <Label value="left_nostril_1" model_index="70" background="#ffdc26" maxUsages="1" />
        <Label value="right_brow_1" model_index="71" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_2" model_index="72" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_3" model_index="73" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_4" model_index="74" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_5" model_index="75" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_6" model_index="76" background="#26e2ff" maxUsages="1" />
        <Label value="left_brow_6" model_index="77" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_5" model_index="78" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_4" model_index="79" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_3" model_index="80" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_2" model_index="81" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_1" model_index="82" background="#ff26a3" maxUsages="1" />
        <Label value="right_brow_8" model_index="83" background="#26e2ff" maxUsages="1" />
        <Label value="right_brow_7" model_index="84" background="#26e2ff" maxUsages="1" />
        <Label value="left_brow_7" model_index="85" background="#ff26a3" maxUsages="1" />
        <Label value="left_brow_8" model_index="86" background="#ff26a3" maxUsages="1" />
        <Label value="right_mouth_corner" model_index="87" background="#64ff26" maxUsages="1" />
        <Label value="right_upper_lip_side" model_index="88" background="#64ff26" maxUsages="1" />
        <Label value="right_upper_lip_peak" model_index="89" background="#64ff26" maxUsages="1" />
        <Label value="upper_lip" model_index="90" background="#64ff26" maxUsages="1" />
        <Label value="left_upper_lip_peak" model_index="91" background="#64ff26" maxUsages="1" />
        <Label value="left_upper_lip_side" model_index="92" background="#64ff26" maxUsages="1" />
        <Label value="left_mouth_corner" model_index="93" background="#64ff26" maxUsages="1" />
        <Label value="right_inner_upper_lip_1" model_index="94" background="#2826ff" maxUsages="1" />
        <Label value="right_inner_upper_lip_2" model_index="95" background="#2826ff" maxUsages="1" />
        <Label value="inner_upper_lip" model_index="96" background="#2826ff" maxUsages="1" />
        <Label value="left_inner_upper_lip_2" model_index="97" background="#2826ff" maxUsages="1" />
        <Label value="left_inner_upper_lip_1" model_index="98" background="#2826ff" maxUsages="1" />
        <Label value="right_inner_lower_lip_1" model_index="99" background="#ff6726" maxUsages="1" />
        <Label value="right_inner_lower_lip_2" model_index="100" background="#ff6726" maxUsages="1" />
        <Label value="inner_lower_lip" model_index="101" background="#ff6726" maxUsages="1" />
        <Label value="left_inner_lower_lip_2" model_index="102" background="#ff6726" maxUsages="1" />
        <Label value="left_inner_lower_lip_1" model_index="103" background="#ff6726" maxUsages="1" />
        <Label value="right_lower_lip_side" model_index="104" background="#64ff26" maxUsages="1" />
        <Label value="right_lower_lip_low" model_index="105" background="#64ff26" maxUsages="1" />
        <Label value="lower_lip" model_index="106" background="#64ff26" maxUsages="1" />
        <Label value="left_lower_lip_low" model_index="107" background="#64ff26" maxUsages="1" />
        <Label value="left_lower_lip_side" model_index="108" background="#64ff26" maxUsages="1" />
        <Label value="right_face_side_1" model_index="109" background="#ff2677" maxUsages="1" />
        <Label value="right_face_side_3" model_index="110" background="#ff2677" maxUsages="1" />
        <Label value="right_face_side_5" model_index="111" background="#ff2677" maxUsages="1" />
        <Label value="left_face_side_1" model_index="112" background="#ff2677" maxUsages="1" />
        <Label value="left_face_side_3" model_index="113" background="#ff2677" maxUsages="1" />
        <Label value="left_face_side_5" model_index="114" background="#ff2677" maxUsages="1" />
        <Label value="right_ear_1" model_index="115" background="#26ffa7" maxUsages="1" />
        <Label value="right_ear_2" model_index="116" background="#26ffa7" maxUsages="1" />
        <Label value="right_ear_3" model_index="117" background="#26ffa7" maxUsages="1" />
        <Label value="right_ear_4" model_index="118" background="#26ffa7" maxUsages="1" />
        <Label value="right_ear_5" model_index="119" background="#26ffa7" maxUsages="1" />
        <Label value="left_ear_1" model_index="120" background="#e626ff" maxUsages="1" />
        <Label value="left_ear_2" model_index="121" background="#e626ff" maxUsages="1" />
        <Label value="left_ear_3" model_index="122" background="#e626ff" maxUsages="1" />
        <Label value="left_ear_4" model_index="123" background="#e626ff" maxUsages="1" />
        <Label value="left_ear_5" model_index="124" background="#e626ff" maxUsages="1" />
        <Label value="right_jaw_1" model_index="125" background="#ff2677" maxUsages="1" />
        <Label value="right_jaw_2" model_index="126" background="#ff2677" maxUsages="1" />
        <Label value="right_jaw_3" model_index="127" background="#ff2677" maxUsages="1" />
        <Label value="right_jaw_4" model_index="128" background="#ff2677" maxUsages="1" />
        <Label value="chin" model_index="129" background="#ff2677" maxUsages="1" />
        <Label value="left_jaw_4" model_index="130" background="#ff2677" maxUsages="1" />
        <Label value="left_jaw_3" model_index="131" background="#ff2677" maxUsages="1" />
        <Label value="left_jaw_2" model_index="132" background="#ff2677" maxUsages="1" />
        <Label value="left_jaw_1" model_index="133" background="#ff2677" maxUsages="1" />
        <Label value="right_hairline_1" model_index="134" background="#d9ff26" maxUsages="1" />
        <Label value="right_hairline_2" model_index="135" background="#d9ff26" maxUsages="1" />
        <Label value="right_hairline_3" model_index="136" background="#d9ff26" maxUsages="1" />
        <Label value="right_hairline_4" model_index="137" background="#d9ff26" maxUsages="1" />
        <Label value="right_hairline_5" model_index="138" background="#d9ff26" maxUsages="1" />
        <Label value="hairline" model_index="139" background="#d9ff26" maxUsages="1" />
        <Label value="left_hairline_5" model_index="140" background="#d9ff26" maxUsages="1" />
        <Label value="left_hairline_4" model_index="141" background="#d9ff26" maxUsages="1" />
        <Label value="left_hairline_3" model_index="142" background="#d9ff26" maxUsages="1" />
        <Label value="left_hairline_2" model_index="143" background="#d9ff26" maxUsages="1" />
        <Label value="left_hairline_1" model_index="144" background="#d9ff26" maxUsages="1" />
        <Label value="right_neck" model_index="145" background="#269aff" maxUsages="1" />
        <Label value="right_head_1" model_index="146" background="#269aff" maxUsages="1" />
        <Label value="right_head_2" model_index="147" background="#269aff" maxUsages="1" />
        <Label value="right_head_3" model_index="148" background="#269aff" maxUsages="1" />
        <Label value="right_head_4" model_index="149" background="#269aff" maxUsages="1" />
        <Label value="right_head_5" model_index="150" background="#269aff" maxUsages="1" />
        <Label value="head_top" model_index="151" background="#269aff" maxUsages="1" />
        <Label value="left_head_5" model_index="152" background="#269aff" maxUsages="1" />
        <Label value="left_head_4" model_index="153" background="#269aff" maxUsages="1" />
        <Label value="left_head_3" model_index="154" background="#269aff" maxUsages="1" />
        <Label value="left_head_2" model_index="155" background="#269aff" maxUsages="1" />
        <Label value="left_head_1" model_index="156" background="#269aff" maxUsages="1" />
        <Label value="left_neck" model_index="157" background="#269aff" maxUsages="1" />
        <Label value="right_smile_line_1" model_index="158" background="#ff265a" maxUsages="1" />
        <Label value="right_smile_line_2" model_index="159" background="#ff265a" maxUsages="1" />
        <Label value="right_smile_line_3" model_index="160" background="#ff265a" maxUsages="1" />
        <Label value="left_smile_line_1" model_index="161" background="#26ff32" maxUsages="1" />
        <Label value="left_smile_line_2" model_index="162" background="#26ff32" maxUsages="1" />
        <Label value="left_smile_line_3" model_index="163" background="#26ff32" maxUsages="1" />
        <Label value="right_cheekbone_1" model_index="164" background="#7126ff" maxUsages="1" />
        <Label value="right_cheekbone_2" model_index="165" background="#7126ff" maxUsages="1" />
        <Label value="right_cheekbone_3" model_index="166" background="#7126ff" maxUsages="1" />
        <Label value="left_cheekbone_1" model_index="167" background="#ffb026" maxUsages="1" />
        <Label value="left_cheekbone_2" model_index="168" background="#ffb026" maxUsages="1" />
        <Label value="left_cheekbone_3" model_index="169" background="#ffb026" maxUsages="1" />
        <Label value="right_philtrum_1" model_index="170" background="#26ffef" maxUsages="1" />
        <Label value="right_philtrum_2" model_index="171" background="#26ffef" maxUsages="1" />
        <Label value="left_philtrum_1" model_index="172" background="#ff26cf" maxUsages="1" />
        <Label value="left_philtrum_2" model_index="173" background="#ff26cf" maxUsages="1" />
        <Label value="chin_cleft_top" model_index="174" background="#90ff26" maxUsages="1" />
        <Label value="chin_cleft_bottom" model_index="175" background="#90ff26" maxUsages="1" />
        <Label value="right_chin_crease" model_index="176" background="#2651ff" maxUsages="1" />
        <Label value="chin_crease" model_index="177" background="#2651ff" maxUsages="1" />
        <Label value="left_chin_crease" model_index="178" background="#2651ff" maxUsages="1" />
        <Label value="right_nostril_2" model_index="179" background="#ffdc26" maxUsages="1" />
        <Label value="right_nostril_3" model_index="180" background="#ffdc26" maxUsages="1" />
        <Label value="left_nostril_3" model_index="181" background="#ffdc26" maxUsages="1" />
        <Label value="left_nostril_2" model_index="182" background="#ffdc26" maxUsages="1" />
        <Label value="right_neck_base" model_index="183" background="#269aff" maxUsages="1" />
        <Label value="left_neck_base" model_index="184" background="#269aff" maxUsages="1" />
        <Label value="right_face_side_2" model_index="185" background="#ff2677" maxUsages="1" />
        <Label value="right_face_side_4" model_index="186" background="#ff2677" maxUsages="1" />
        <Label value="left_face_side_2" model_index="187" background="#ff2677" maxUsages="1" />
        <Label value="left_face_side_4" model_index="188" background="#ff2677" maxUsages="1" />
      </KeyPointLabels>
    </View>
  </View>
</View>
