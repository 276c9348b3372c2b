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
    <RectangleLabels name="box" toName="image" opacity="0">
      <Label value="object" hotkey="3" />
    </RectangleLabels>
    <View style="max-height:55vh; overflow-y:auto">
      <KeyPointLabels name="kp" toName="image" strokeWidth="1" opacity="0.9">
        <Label value="right_jaw_1" model_index="0" background="#26ff8a" />
        <Label value="right_jaw_2" model_index="1" background="#26ff8a" />
        <Label value="right_jaw_3" model_index="2" background="#26ff8a" />
        <Label value="right_jaw_4" model_index="3" background="#26ff8a" />
        <Label value="right_jaw_5" model_index="4" background="#26ff8a" />
        <Label value="right_jaw_6" model_index="5" background="#26ff8a" />
        <Label value="right_jaw_7" model_index="6" background="#26ff8a" />
        <Label value="chin" model_index="7" background="#26ff8a" />
        <Label value="left_jaw_7" model_index="8" background="#26ff8a" />
        <Label value="left_jaw_6" model_index="9" background="#26ff8a" />
        <Label value="left_jaw_5" model_index="10" background="#26ff8a" />
        <Label value="left_jaw_4" model_index="11" background="#26ff8a" />
        <Label value="left_jaw_3" model_index="12" background="#26ff8a" />
        <Label value="left_jaw_2" model_index="13" background="#26ff8a" />
        <Label value="left_jaw_1" model_index="14" background="#26ff8a" />
        <Label value="left_brow_outer" model_index="15" background="#f5ff26" />
        <Label value="left_brow_top_outer" model_index="16" background="#f5ff26" />
        <Label value="left_brow_top_inner" model_index="17" background="#f5ff26" />
        <Label value="left_brow_inner" model_index="18" background="#f5ff26" />
        <Label value="left_brow_bottom_inner" model_index="19" background="#f5ff26" />
        <Label value="left_brow_bottom_outer" model_index="20" background="#f5ff26" />
        <Label value="right_brow_outer" model_index="21" background="#c926ff" />
        <Label value="right_brow_top_outer" model_index="22" background="#c926ff" />
        <Label value="right_brow_top_inner" model_index="23" background="#c926ff" />
        <Label value="right_brow_inner" model_index="24" background="#c926ff" />
        <Label value="right_brow_bottom_inner" model_index="25" background="#c926ff" />
        <Label value="right_brow_bottom_outer" model_index="26" background="#c926ff" />
        <Label value="right_eye_outer" model_index="27" background="#26b6ff" />
        <Label value="right_eye_top" model_index="28" background="#26b6ff" />
        <Label value="right_eye_inner" model_index="29" background="#26b6ff" />
        <Label value="right_eye_bottom" model_index="30" background="#26b6ff" />
        <Label value="right_pupil" model_index="31" background="#80ff26" />
        <Label value="left_eye_outer" model_index="32" background="#ff2677" />
        <Label value="left_eye_top" model_index="33" background="#ff2677" />
        <Label value="left_eye_inner" model_index="34" background="#ff2677" />
        <Label value="left_eye_bottom" model_index="35" background="#ff2677" />
        <Label value="left_pupil" model_index="36" background="#80ff26" />
        <Label value="right_nose_top" model_index="37" background="#38ff26" />
        <Label value="right_nose_side" model_index="38" background="#38ff26" />
        <Label value="right_nose_wing" model_index="39" background="#38ff26" />
        <Label value="right_nose_wing_base" model_index="40" background="#38ff26" />
        <Label value="nose_base" model_index="41" background="#38ff26" />
        <Label value="left_nose_wing_base" model_index="42" background="#38ff26" />
        <Label value="left_nose_wing" model_index="43" background="#38ff26" />
        <Label value="left_nose_side" model_index="44" background="#38ff26" />
        <Label value="left_nose_top" model_index="45" background="#38ff26" />
        <Label value="right_nostril" model_index="46" background="#2641ff" />
        <Label value="left_nostril" model_index="47" background="#2641ff" />
        <Label value="right_mouth_corner" model_index="48" background="#5426ff" />
        <Label value="right_upper_lip_side" model_index="49" background="#5426ff" />
        <Label value="right_upper_lip_peak" model_index="50" background="#5426ff" />
        <Label value="upper_lip" model_index="51" background="#5426ff" />
        <Label value="left_upper_lip_peak" model_index="52" background="#5426ff" />
        <Label value="left_upper_lip_side" model_index="53" background="#5426ff" />
        <Label value="left_mouth_corner" model_index="54" background="#5426ff" />
        <Label value="left_lower_lip_side" model_index="55" background="#5426ff" />
        <Label value="left_lower_lip_low" model_index="56" background="#5426ff" />
        <Label value="lower_lip" model_index="57" background="#5426ff" />
        <Label value="right_lower_lip_low" model_index="58" background="#5426ff" />
        <Label value="right_lower_lip_side" model_index="59" background="#5426ff" />
        <Label value="right_inner_lower_lip" model_index="60" background="#ff9326" />
        <Label value="inner_lower_lip" model_index="61" background="#ff9326" />
        <Label value="left_inner_lower_lip" model_index="62" background="#ff9326" />
        <Label value="left_inner_upper_lip" model_index="63" background="#ff9326" />
        <Label value="inner_upper_lip" model_index="64" background="#ff9326" />
        <Label value="right_inner_upper_lip" model_index="65" background="#ff9326" />
        <Label value="mouth_centre" model_index="66" background="#ff4b26" />
        <Label value="nose_tip" model_index="67" background="#2641ff" />
        <Label value="right_eye_top_outer" model_index="68" background="#26b6ff" />
        <Label value="right_eye_top_inner" model_index="69" background="#26b6ff" />
        <Label value="right_eye_bottom_inner" model_index="70" background="#26b6ff" />
        <Label value="right_eye_bottom_outer" model_index="71" background="#26b6ff" />
        <Label value="left_eye_top_outer" model_index="72" background="#ff2677" />
        <Label value="left_eye_top_inner" model_index="73" background="#ff2677" />
        <Label value="left_eye_bottom_inner" model_index="74" background="#ff2677" />
        <Label value="left_eye_bottom_outer" model_index="75" background="#ff2677" />
      </KeyPointLabels>
    </View>
  </View>
</View>
