"""The words of the demo's grammar, commonest first."""

from typing import NamedTuple


class Noun(NamedTuple):
    singular: str
    plural: str
    gender: str
    chinese: str
    measure: str


class Adjective(NamedTuple):
    masculine: str
    feminine: str
    chinese: str


class Verb(NamedTuple):
    infinitive: str
    chinese: str


def _parse_rows(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.split(",")]


def _parse_nouns(table: str) -> list[Noun]:
    """Return the nouns of `table`, whose rows give a plural only if it is not formed with -s."""
    return [
        Noun(row[0], row[1] if len(row) == 5 else f"{row[0]}s", *row[-3:])
        for row in _parse_rows(table)
    ]


def _parse_adjectives(table: str) -> list[Adjective]:
    return [
        Adjective(pt, pt[:-1] + "a" if pt[-1] == "o" else pt, zh) for pt, zh in _parse_rows(table)
    ]


def _parse_verbs(table: str) -> list[Verb]:
    return [Verb(*row) for row in _parse_rows(table)]


PEOPLE = _parse_nouns("""
    menino m 男孩 个, menina f 女孩 个, professor professores m 老师 位, aluno m 学生 个,
    mulher mulheres f 女人 个, homem homens m 男人 个, médico m 医生 位, amigo m 朋友 个,
    vizinha f 邻居 位, criança f 孩子 个, cozinheiro m 厨师 位, enfermeira f 护士 位,
    motorista m 司机 位, turista m 游客 位, advogada f 律师 位, cantora f 歌手 位,
    engenheiro m 工程师 位, escritora f 作家 位, soldado m 士兵 名, pintor pintores m 画家 位,
    jornalista f 记者 名, operário m 工人 名, pescador pescadores m 渔民 位,
    atriz atrizes f 演员 位, gerente m 经理 位, cientista f 科学家 位, carteiro m 邮递员 名,
    bombeiro m 消防员 名, poeta m 诗人 位, juiz juízes m 法官 位, piloto m 飞行员 名,
    secretária f 秘书 位, marinheiro m 水手 名, dentista f 牙医 位, alfaiate m 裁缝 位,
    carpinteiro m 木匠 位
""")
FOOD = _parse_nouns("""
    maçã f 苹果 个, peixe m 鱼 条, bolo m 蛋糕 块, ovo m 鸡蛋 个, laranja f 橙子 个,
    pão pães m 面包 个, banana f 香蕉 根, tomate m 西红柿 个, frango m 鸡 只, pera f 梨 个,
    batata f 土豆 个, biscoito m 饼干 块, cenoura f 胡萝卜 根, pêssego m 桃子 个,
    melancia f 西瓜 个, camarão camarões m 虾 只, morango m 草莓 颗, pepino m 黄瓜 根,
    manga f 芒果 个, cebola f 洋葱 个, limão limões m 柠檬 个, abóbora f 南瓜 个,
    cereja f 樱桃 颗, caranguejo m 螃蟹 只, cogumelo m 蘑菇 个, abacaxi m 菠萝 个
""")
TEXTS = _parse_nouns("""
    livro m 书 本, carta f 信 封, artigo m 文章 篇, revista f 杂志 本, jornal jornais m 报纸 份,
    poema m 诗 首, relatório m 报告 份, romance m 小说 部, contrato m 合同 份,
    dicionário m 词典 本, receita f 食谱 份, convite m 请柬 张, diário m 日记 本, tese f 论文 篇
""")
THINGS = _parse_nouns("""
    carro m 汽车 辆, mesa f 桌子 张, cadeira f 椅子 把, camisa f 衬衫 件, bicicleta f 自行车 辆,
    computador computadores m 电脑 台, caneta f 钢笔 支, relógio m 手表 块, mala f 行李箱 个,
    chapéu m 帽子 顶, copo m 杯子 个, chave f 钥匙 把, casaco m 外套 件, barco m 船 艘,
    cama f 床 张, faca f 刀 把, saia f 裙子 条, espelho m 镜子 面, garrafa f 瓶子 个,
    toalha f 毛巾 条, piano m 钢琴 架, tapete m 地毯 块, panela f 锅 口, gravata f 领带 条,
    anel anéis m 戒指 枚, martelo m 锤子 把, mochila f 背包 个, vela f 蜡烛 根, escada f 梯子 架,
    violino m 小提琴 把, cesta f 篮子 个, tambor tambores m 鼓 面, corda f 绳子 根
""")
LOCATIONS = _parse_nouns("""
    escola f 学校 所, mercado m 市场 个, parque m 公园 个, cozinha f 厨房 间, loja f 商店 家,
    escritório m 办公室 间, biblioteca f 图书馆 座, hospital hospitais m 医院 家,
    restaurante m 餐厅 家, praça f 广场 个, hotel hotéis m 酒店 家, aeroporto m 机场 个,
    fábrica f 工厂 家, museu m 博物馆 座, jardim jardins m 花园 个, banco m 银行 家,
    fazenda f 农场 个, teatro m 剧院 家, igreja f 教堂 座, porto m 港口 个,
    armazém armazéns m 仓库 个
""")

OF_PEOPLE = _parse_adjectives("""
    alto 高大, bonito 漂亮, cansado 疲惫, inteligente 聪明, simpático 友好, rico 富有,
    famoso 著名, pobre 贫穷, triste 悲伤, tímido 害羞, corajoso 勇敢, honesto 诚实,
    preguiçoso 懒惰, generoso 慷慨, curioso 好奇, teimoso 固执, orgulhoso 骄傲
""")
OF_FOOD = _parse_adjectives("""
    fresco 新鲜, barato 便宜, gostoso 好吃, enorme 巨大, caro 昂贵, congelado 冷冻, importado 进口
""")
OF_TEXTS = _parse_adjectives("""
    importante 重要, interessante 有趣, antigo 古老, curto 简短, complicado 复杂, secreto 秘密,
    estranho 奇怪, chato 无聊
""")
OF_THINGS = _parse_adjectives("""
    vermelho 红色, branco 白色, bonito 漂亮, preto 黑色, barato 便宜, verde 绿色, caro 昂贵,
    amarelo 黄色, limpo 干净, pesado 沉重, moderno 现代, roxo 紫色, dourado 金色, cinzento 灰色
""")

# Nouns, with the adjectives and the verbs that suit them. All the verbs are regular.
TOPICS = [
    (
        THINGS,
        OF_THINGS,
        _parse_verbs("""
            comprar 买, vender 卖, usar 使用, encontrar 找到, lavar 洗, perder 丢, consertar 修理,
            limpar 擦, esconder 藏, alugar 租, roubar 偷, desenhar 画, examinar 检查, embrulhar 包装
        """),
    ),
    (
        FOOD,
        OF_FOOD,
        _parse_verbs("""
            comer 吃, comprar 买, cortar 切, vender 卖, cozinhar 煮, lavar 洗, provar 品尝,
            escolher 挑选, assar 烤, pesar 称
        """),
    ),
    (
        TEXTS,
        OF_TEXTS,
        _parse_verbs("""
            escrever 写, receber 收到, estudar 研究, traduzir 翻译, publicar 发表, copiar 抄写,
            imprimir 打印, corrigir 修改, queimar 烧, discutir 讨论
        """),
    ),
]
PAST = [
    ("ontem", "昨天"),
    ("na semana passada", "上周"),
    ("anteontem", "前天"),
    ("no ano passado", "去年"),
]
FUTURE = [("amanhã", "明天"), ("hoje à noite", "今晚"), ("no próximo mês", "下个月")]
NUMBERS = [
    ("dois", "duas", "两"),
    *(
        (pt, pt, zh)
        for pt, zh in _parse_rows("três 三, quatro 四, cinco 五, seis 六, sete 七, oito 八")
    ),
]
