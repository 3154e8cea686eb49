// A shader with one of everything. Blend Zero Zero in a comment is not a command.
Shader "Examples/Glass"
{
    Properties
    {
        [MainTexture] _MainTex ("Albedo (RGB) // not a comment", 2D) = "white" {}
        _Color ("Tint", Color) = (1, 1, 1, .5)
        [Enum(UnityEngine.Rendering.BlendMode)] _SrcBlend ("Source", Float) = 5
        [Enum(UnityEngine.Rendering.BlendMode)] _DstBlend ("Destination", Float) = 10.0
        [Toggle] [HideInInspector] _ZWrite ("Z write", Range(0, 1)) = 0
        _ColorMask ("Mask", Int) = 14
    }
    Category
    {
        Tags { "QUEUE" = "Transparent+10" "RenderType" = "Transparent" }
        Cull Off Lighting Off Fog { Mode Off }
        SubShader
        {
            LOD 200
            ZWrite [_ZWrite]
            HLSLINCLUDE
            float offset; // Cull Front } ENDHLSL
            ENDHLSL
            GrabPass { "_Behind" }
            Pass
            {
                Name "Forward"
                Tags { "Queue" = "Overlay" }
                Blend[_SrcBlend][_DstBlend], One OneMinusSrcAlpha
                ColorMask [_ColorMask]
                CGPROGRAM
                /* ZWrite On ENDCG */ half4 frag() : SV_Target { return 1; }
                ENDCG
            }
            Pass
            {
                Name "Outline"
                cull front ztest gequal Offset -1, -2.5
                Stencil { Ref 2 Comp notEqual Pass replace }
                AlphaTest Greater .5
                SetTexture [_MainTex] { constantColor (1, 1, 1, 1) combine texture * primary }
            }
            UsePass "Standard/SHADOWCASTER"
        }
    }
    FallBack "Diffuse"
    CustomEditor "GlassEditor"
}
